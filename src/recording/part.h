/* One data.N of a directory, for one thread. Once open, it shares nothing with its writer. */
#pragma once

#include "recording/writer.h"

struct part {
	char *path;
	int fd, failure;
	struct compressor *compressor;
	struct buffer scratch;
	uint64_t plain_size, size; /* both outlast closing */
};

/* It needs a fresh compressor if the writer has one, else NULL. Close it even if this fails. */
struct tacho_error *part_open(struct part *part, struct writer *writer, size_t number,
			      struct compressor *compressor);
/* Writes at once. A failure leaves whole records, and makes every later write fail. */
struct tacho_error *part_write(struct part *part, const void *records, size_t size);
/* Accepts a zeroed or closed one. */
void part_close(struct part *part);
