/* One reader's own file in a directory recording, with its own compressor. */
#pragma once

#include "recording/part.h"

struct outlet {
	struct part part;
	struct compressor *compressor;
};

/* Sets *out even if it fails. */
struct tacho_error *outlet_open(struct writer *writer, size_t number, int compression_level,
				struct outlet **out);
/* Accepts NULL. */
void outlet_free(struct outlet *outlet);
/* Gives the bytes that this took in the file. */
struct tacho_error *outlet_write(struct outlet *outlet, const struct buffer *records,
				 size_t *stored);
