/*
 * The lines of a perf map, with when each came. A map has no times, so which function had an
 * address at a sample's time is known only as well as the file's growth was watched.
 */
#pragma once

#include "recording/jit_table.h"

/* Lines that were found in one look. */
struct jit_batch {
	uint64_t previous;	   /* when the batch before was there */
	uint64_t earliest, latest; /* between which its functions took their places */
	uint64_t last_line;
	bool is_exact; /* `earliest` is as good as a time stamp */
};

/* A zeroed one is empty. */
struct jit_history {
	struct jit_table lines; /* ranked by their number, from 1 on */
	ARRAY(struct jit_batch) batches;
	uint64_t line_count, single_lines;
	bool was_large;
};

/* What a look at the file found, and when. */
struct jit_growth {
	uint64_t after, by; /* the look before, and this one */
	uint64_t modified;  /* the file's time, on the same clock */
	uint64_t bytes;
	bool is_rewrite;
	ARRAY(struct jit_function) lines; /* it owns their names */
};

/* Files are stamped by a clock that moves only with the kernel's tick. */
#define FILE_TIME_LAG ((uint64_t)20000000)

void jit_growth_deinit(struct jit_growth *growth);
/* Copies the name. These give false when out of memory. */
bool jit_growth_add(void *growth, struct jit_function function);
bool jit_history_add(struct jit_history *history, const struct jit_growth *growth);
void jit_history_deinit(struct jit_history *history);

/* Whether the writer has shown that it does not hold lines back. */
static inline bool jit_history_is_prompt(const struct jit_history *history)
{
	return history->single_lines >= 3;
}

const struct jit_batch *jit_history_batch(const struct jit_history *history,
					  const struct jit_function *line);

struct jit_lines {
	const struct jit_function **items;
	size_t count, capacity;
};

/*
 * In order, the lines for an address after line `known` and, if there are any, the one before.
 * Valid until the history changes. False when out of memory.
 */
bool jit_history_find(const struct jit_history *history, uint64_t address, uint64_t known,
		      struct jit_lines *out);
