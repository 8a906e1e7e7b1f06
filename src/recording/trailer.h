/* The blocks that hold the entries of names.h, and the footer that makes a trailer of them. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/numbers.h"

#define JOURNAL_SUFFIX ".names"
#define OLD_SUFFIX ".old"
#define BLOCK_MAGIC "TCHO"
/* Names beyond this are stored plain, so a reader need not expand more. */
#define MOST_COMPRESSED_NAMES (64 * MIB)

struct block_header {
	char magic[4];
	uint16_t version, flags;
	uint32_t stored_size, plain_size;
	uint32_t checksum; /* of the fields above, then the stored bytes */
};

enum {
	BLOCK_VERSION = 1,
	BLOCK_COMPRESSED = 1
};

struct trailer_footer {
	uint64_t blocks_size;
	char magic[8];
};

#define FOOTER_MAGIC "TACHOEND"

/* The block is marked compressed if `flags` says so; this does not compress. */
void block_add(struct buffer *out, uint16_t flags, const void *stored, size_t stored_size,
	       size_t plain_size);
void footer_add(struct buffer *out, size_t blocks_size);
/* Checks the next block and gives its stored bytes. */
struct tacho_error *block_take(struct cursor *blocks, struct block_header *header,
			       struct cursor *stored);
