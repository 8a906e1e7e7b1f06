/* Text on its way to a descriptor. */
#pragma once

#include "base/buffer.h"
#include "base/scoped.h"

/* Zero all but the first two to start. */
struct sink {
	int fd;
	const char *name;   /* for errors */
	struct buffer text; /* for the caller to append to */
	/* May be NULL. It is called once, and may change the descriptor. */
	void (*before_writing)(struct sink *sink);
};

#define STANDARD_OUTPUT ((struct sink){ .fd = STDOUT_FILENO, .name = "standard output" })

/* Leaves the descriptor open. */
static inline void sink_deinit(struct sink *sink)
{
	buffer_deinit(&sink->text);
}

struct tacho_error *sink_flush(struct sink *sink);
/* Writes the text if it is worth a system call. */
struct tacho_error *sink_flush_if_full(struct sink *sink);
