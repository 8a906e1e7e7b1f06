/* One reader's own file in a directory recording, with its own compressor. */
#pragma once

#include "recording/writer.h"

struct lane {
	struct part part;
	struct compressor *compressor;
};

/* Sets *out even if it fails. */
struct tacho_error *lane_open(struct writer *writer, size_t number, int compression_level,
			      struct lane **out);
/* Accepts NULL. */
void lane_free(struct lane *lane);
/* Gives the bytes that this took in the file. */
struct tacho_error *lane_write(struct lane *lane, const struct buffer *records, size_t *stored);
