/* Fits the rings and the stack copy to the sampling rate and the memory that may be locked. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most that fits in a record. */
enum {
	LARGEST_STACK_COPY = 65528
};

struct ring_needs {
	uint64_t rate; /* samples a second on a busy CPU; 0 if events drive it */
	bool copies_stacks;
	size_t stack_copy, ring_size; /* the user's choices, or 0 */
	uint64_t budget;	      /* bytes for all CPUs */
	size_t cpus, page_size;
};

struct ring_plan {
	size_t sample_ring, sideband_ring, stack_copy, wakeup_bytes;
	bool is_tight; /* the ring is smaller than the rate calls for */
};

struct ring_plan ring_plan_make(const struct ring_needs *needs);
/* What the plan locks on all CPUs. */
uint64_t ring_plan_bytes(const struct ring_plan *plan, const struct ring_needs *needs);
