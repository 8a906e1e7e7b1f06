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
/*
 * The id under which /proc shows the process's memory and files: its own, unless its first thread
 * has ended and others go on.
 */
int thread_still_running(int pid);
