/* What to measure. Wherever a target is asked for, NULL is the calling thread. */
#ifndef TACHO_TARGET_H
#define TACHO_TARGET_H

#include <stdint.h>

enum {
	/* Also the threads and processes that they start from now on. */
	TACHO_TARGET_INHERIT = 1,
	/* Start at their next exec, without being enabled. */
	TACHO_TARGET_FROM_EXEC = 2,
	/* Also the children that the processes have now, and theirs, where that is allowed. */
	TACHO_TARGET_DESCENDANTS = 4
};

/*
 * As in all option structs, `size` is the struct's sizeof, and a field of 0 has its default. With
 * no threads, processes, CPUs or cgroup, it is the calling thread.
 */
struct tacho_target {
	uint64_t size;
	uint64_t flags;
	const int32_t *threads; /* 0 is the calling thread */
	uint64_t thread_count;
	const int32_t *processes; /* all the threads that they have now; 0 is this process */
	uint64_t process_count;
	/* "all", or a list such as "0,2-3". By itself, everything that runs there; else a limit. */
	const char *cpus;
	/* A path within the cgroup hierarchy, or the cgroup's directory. Not with threads or
	 * processes. */
	const char *cgroup;
};

/* Where an event is open. */
struct tacho_place {
	int32_t tid; /* -1 for every thread */
	int32_t cpu; /* -1 for every CPU */
};

#endif
