/* The blocks and the footer of the trailer. */
#include "recording/trailer.h"

#include <stddef.h>

#include "base/checksum.h"

static uint32_t block_checksum(const struct block_header *header, const void *stored)
{
	return checksum(checksum(0, header, offsetof(struct block_header, checksum)), stored,
			header->stored_size);
}

void block_add(struct buffer *out, uint16_t flags, const void *stored, size_t stored_size,
	       size_t plain_size)
{
	struct block_header header = { .version = BLOCK_VERSION,
				       .flags = flags,
				       .stored_size = (uint32_t)stored_size,
				       .plain_size = (uint32_t)plain_size };

	memcpy(header.magic, BLOCK_MAGIC, sizeof(header.magic));
	header.checksum = block_checksum(&header, stored);
	buffer_add(out, &header, sizeof(header));
	buffer_add(out, stored, stored_size);
}

void footer_add(struct buffer *out, size_t blocks_size)
{
	buffer_u64(out, blocks_size);
	buffer_text(out, FOOTER_MAGIC);
}

struct tacho_error *block_take(struct cursor *blocks, struct block_header *header,
			       struct cursor *stored)
{
	cursor_copy(blocks, header, sizeof(*header));
	*stored = cursor_split(blocks, header->stored_size);
	if (blocks->failed || memcmp(header->magic, BLOCK_MAGIC, sizeof(header->magic)) != 0)
		return error_new(EBADMSG, "a block is cut short");
	if (header->checksum != block_checksum(header, stored->at))
		return error_new(EBADMSG, "a checksum is wrong");
	if (header->version != BLOCK_VERSION || (header->flags & ~BLOCK_COMPRESSED))
		return error_new(ENOTSUP, "they were written by a newer tacho");
	return NULL;
}
