/* GNU build ids. */
#pragma once

#include "base/cursor.h"

/* The kernel and perf.data have room for 20 bytes; longer ids are cut. Unused bytes are zero. */
struct build_id {
	uint8_t size;
	uint8_t bytes[20];
};

enum {
	BUILD_ID_TEXT_SIZE = 41
};

struct build_id build_id_from(const void *bytes, size_t size);
/* Of size 0 if the notes have none. */
struct build_id build_id_in_notes(struct cursor notes);
void build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}
