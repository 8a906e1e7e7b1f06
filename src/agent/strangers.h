/*
 * Threads that no hook has started. Their first signal comes on their own stack, since only a
 * thread itself can take an alternate one.
 */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct stack_mapping {
	uint64_t start, end;
	bool has_guard_below, grows;
};

/* The process's stacks, read when the first is needed. A zeroed one is empty. */
struct stack_list {
	bool is_read;
	uint64_t last_guard_end;
	ARRAY(struct stack_mapping) mappings;
};

void stack_list_deinit(struct stack_list *list);
/* Whether its filters allow a signal, and there is room for one: on our stack, or on a large one
 * that it has never nearly filled. */
bool stranger_can_take_signal(struct stack_list *list, int tid, bool has_signal_stack);
