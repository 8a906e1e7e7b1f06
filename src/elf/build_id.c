/* GNU build ids. */
#include "elf/build_id.h"

#include <elf.h>

#include "base/numbers.h"

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = { .size = (uint8_t)MIN(size, sizeof(id.bytes)) };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

struct build_id build_id_in_notes(struct cursor notes)
{
	while (cursor_has_more(&notes)) {
		uint32_t owner_size = cursor_u32(&notes), size = cursor_u32(&notes),
			 type = cursor_u32(&notes);
		const char *owner = cursor_take(&notes, align_up(owner_size, 4), 1);
		const void *contents = cursor_take(&notes, size, 1);

		if (contents && type == NT_GNU_BUILD_ID && owner_size == 4 &&
		    memcmp(owner, "GNU", 4) == 0)
			return build_id_from(contents, size);
		cursor_take(&notes, align_up(size, 4) - size, 1);
	}
	return (struct build_id){ 0 };
}

void build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < id->size; i++) {
		*text++ = digits[id->bytes[i] >> 4];
		*text++ = digits[id->bytes[i] & 15];
	}
	*text = '\0';
}
