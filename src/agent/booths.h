/*
 * All the memory that taking a sample needs, set aside beforehand. A handler borrows a booth, and
 * works on its stack: the thread's own may have no room to spare.
 */
#pragma once

#include <stdatomic.h>

#include "agent/modules.h"
#include "recorder/recorder.h"

enum {
	/* What fits in a record, after the kernel's frames. */
	AGENT_MOST_ENTRIES = AGENT_MOST_FRAMES + 500,
	KERNEL_ENTRIES = 512,
};

struct booth {
	uint8_t stack[64 * KIB];
	atomic_bool is_taken;
	struct walker walker;
	struct modules modules;
	uint64_t entries[KERNEL_ENTRIES + 2 * AGENT_MOST_FRAMES + 1];
	uint64_t from_ring[8 * KIB], record[9 * KIB];
	uint8_t stack_copy[256 * KIB];
	_Alignas(64) struct rule_cache rules;
};

/* They are kept for good, and take memory only as they are used. */
struct tacho_error *booths_prepare(void);
/* For a forked child, where those of other threads stay taken. */
void booths_reclaim(void);
/* Runs `work` in a free booth, and gives false if there is none. Every signal must be blocked. */
bool booths_visit(void (*work)(struct booth *booth, void *context), void *context);
