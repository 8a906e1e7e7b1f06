/*
 * Notices when generated code that was hit is replaced, by reading it again and again. That is the
 * only sign of it where a runtime lists its code long after making it, as Java does.
 */
#pragma once

#include "symbol/jit_timeline.h"

struct watched_block {
	uint64_t address, read_at; /* 0 until it is read */
	struct jit_replacement replacement;
	uint8_t bytes[JIT_BLOCK_SIZE];
};

/* Of one process. A zeroed one is empty. */
struct code_watch {
	ARRAY(struct watched_block) blocks;
	struct map by_address; /* an index plus 1 */
	size_t read_count, next;
};

void code_watch_deinit(struct code_watch *watch);
/* For a block that is new to it. These give false when out of memory. */
bool code_watch_add(struct code_watch *watch, uint64_t address);
/* Reads the new blocks and some of the others, and passes on the address of each replaced one. */
bool code_watch_read(struct code_watch *watch, const struct jit_process *process,
		     bool (*on_replaced)(void *context, uint64_t address), void *context);
struct jit_replacement code_watch_replacement(const struct code_watch *watch, uint64_t address);
