/* zstd, for records and for the trailer. */
#pragma once

#include "base/cursor.h"
#include "recording/writer.h"

struct tacho_error *compressor_new(int level, struct compressor **out);
void compressor_free(struct compressor *compressor);

struct ZSTD_DCtx_s;

/* A zeroed one is at the start of a stream. */
struct expander {
	struct ZSTD_DCtx_s *stream;
};

/* Appends a bounded part of what `input` expands to. Call it again while it has more. */
struct tacho_error *expander_step(struct expander *expander, struct cursor *input,
				  struct buffer *out, bool *has_more);
/* Appends what the next bytes of the stream expand to; fails if that is more than `limit`. */
struct tacho_error *expander_feed(struct expander *expander, struct cursor input, size_t limit,
				  struct buffer *out);
void expander_deinit(struct expander *expander);
