/* The threads of a running process. */
#pragma once

#include "base/array.h"
#include "base/error.h"

struct thread_ids {
	int *items;
	size_t count, capacity;
};

/* Appends those that it has at this moment. */
struct tacho_error *threads_of_process(const char *root, int pid, struct thread_ids *out);
struct tacho_error *threads_of_machine(const char *root, struct thread_ids *out);
