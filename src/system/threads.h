/* The threads of a running process. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"

struct thread_ids {
	int *items;
	size_t count, capacity;
};

static inline void thread_ids_deinit(struct thread_ids *ids)
{
	free(ids->items);
}

/* Appends those that it has at this moment. */
struct tacho_error *threads_of_process(const char *root, int pid, struct thread_ids *out);
struct tacho_error *threads_of_machine(const char *root, struct thread_ids *out);
/* Passes over the processes that have ended. */
struct tacho_error *threads_of_survivors(const char *root, const struct thread_ids *processes,
					 struct thread_ids *out);
struct tacho_error *processes_of_machine(const char *root, struct thread_ids *out);
/* Those that the caller may look into, but for itself. */
struct tacho_error *processes_of_user(uid_t user, struct thread_ids *out);

/*
 * Appends the descendants of the processes that `out` holds, but for the caller and its own. Those
 * that it may not look into are only counted.
 */
struct tacho_error *processes_add_descendants(struct thread_ids *out, size_t *barred);

struct thread_status {
	int pid; /* 0 if there is no such thread */
	char state;
};

struct thread_status thread_status_read(int tid);
/*
 * The id under which /proc shows the process's memory and files: its own, unless its first thread
 * has ended and others go on.
 */
int thread_still_running(int pid);
