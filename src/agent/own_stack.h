/* The stack of the thread that a signal has interrupted. */
#pragma once

#include <pthread.h>
#include <ucontext.h>

#include "agent/booths.h"

/* These save a new thread's first sample from searching for its stack. `attributes` may be NULL. */
size_t own_stack_size_of(const pthread_attr_t *attributes);
void own_stack_set_size(size_t size);
/* Reads the first thread's limit, while that is allowed. */
void own_stack_keep_limit(void);

uint64_t own_stack_pc(const ucontext_t *context);
/* As walker_walk(), into booth->entries after the room for the kernel's. Signal-safe. */
enum walk_end own_stack_walk(struct booth *booth, const ucontext_t *context,
			     const struct code_map *code, enum stack_mode mode, size_t *count);
