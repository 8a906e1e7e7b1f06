/* The stack of the thread that a signal has interrupted. */
#pragma once

#include <ucontext.h>

#include "agent/booths.h"

/* Saves a new thread's first sample from searching for its stack. Not signal-safe. */
void own_stack_find_bounds(void);
/* Reads the first thread's limit, while that is allowed. */
void own_stack_keep_limit(void);

uint64_t own_stack_pc(const ucontext_t *context);
/* As walker_walk(), into booth->entries after the room for the kernel's. Signal-safe. */
enum walk_end own_stack_walk(struct booth *booth, const ucontext_t *context,
			     const struct code_map *code, enum stack_mode mode, size_t *count);
