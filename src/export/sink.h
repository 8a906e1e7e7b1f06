/* Text on its way to a descriptor. */
#pragma once

#include "base/buffer.h"

/* Zero all but the first two to start. */
struct sink {
	int fd;
	const char *name;   /* for errors */
	struct buffer text; /* for the caller to append to */
	/* May be NULL. It is called once, and may change the descriptor. */
	void (*before_writing)(struct sink *sink);
};

struct tacho_error *sink_flush(struct sink *sink);
/* Writes the text if it is worth a system call. */
struct tacho_error *sink_flush_if_full(struct sink *sink);
