/* What a process had at an address of generated code through time, from all that is known. */
#pragma once

#include "symbol/jit_process.h"

enum {
	JIT_BLOCK_SIZE = 64
};

/* The last time that the code in a block was seen to be replaced. Zeroed if it never was. */
struct jit_replacement {
	uint64_t after, by;
};

struct jit_question {
	const struct jit_process *process;
	uint64_t since; /* when it was first seen */
	uint64_t address;
	uint64_t known_lines; /* of its map, that an earlier answer covered; 0 with a replacement */
	struct jit_replacement replacement;
	bool is_last;
};

struct jit_timeline {
	struct jit_sink sink;
	uint64_t longest_doubt; /* the longest time for which a reused address has no name */
	struct jit_lines lines; /* scratch space, to be freed */
};

/*
 * Gives the sink functions as a recording stores them, some more than once. Those for different
 * addresses and questions never contradict each other. False when out of memory.
 */
bool jit_timeline_answer(struct jit_timeline *timeline, const struct jit_question *question);
