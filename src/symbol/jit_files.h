/* The two kinds of file in which a JIT compiler names its code, read as they grow. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "recording/jit_table.h"

/* Takes the functions in the order of the file. Their rank is left to it. */
struct jit_sink {
	bool (*add)(void *context, struct jit_function function); /* false when out of memory */
	void *context;
};

/* A perf map has a line "START SIZE NAME" for each function. A zeroed one has read nothing. */
struct jit_map {
	uint64_t offset;
	uint64_t modified;  /* the file's time when it was last read */
	struct buffer seen; /* the last bytes before the offset, by which a rewrite is noticed */
	struct buffer line; /* what has come of an unfinished one */
	uint64_t bytes_read;
	bool has_entries, was_rewritten;
};

/* Leaves it zeroed. */
void jit_map_deinit(struct jit_map *map);
/* Reads what is new, or all of a file that was rewritten. False when out of memory. */
bool jit_map_read(struct jit_map *map, int fd, const struct stat *status, struct jit_sink sink);
/* Whether it ends where a writer's buffer would, so that more is to come. */
bool jit_map_is_cut_by_buffer(const struct jit_map *map);
/* Gives the last line, if it lacks only its end. */
bool jit_map_read_unfinished(struct jit_map *map, struct jit_sink sink);

/* A jitdump has records of code being loaded and moved. Zero all but the first three to start. */
struct jit_dump {
	clockid_t clock;	       /* that the times are wanted on */
	uint64_t started;	       /* the process, on that clock */
	const struct jit_table *known; /* what the sink has taken: a move gives no name */
	uint64_t offset;
	uint32_t pid;
	enum {
		DUMP_CLOCK_UNKNOWN,
		DUMP_CLOCK_USABLE,
		DUMP_CLOCK_FOREIGN
	} timing;
	uint64_t shift; /* from its clock to ours */
	bool is_damaged;
};

/* Reads the whole records that are new in the first `size` bytes. False when out of memory. */
bool jit_dump_read(struct jit_dump *dump, int fd, uint64_t size, struct jit_sink sink);
