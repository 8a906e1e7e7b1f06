/* The system calls that the agent makes, in groups by purpose, and which of them seccomp forbids.
 */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/* Holds the fields of a `struct restrictions`, for the next program. */
#define RESTRICTIONS_VARIABLE "TACHO_AGENT_FILTERS"

enum call_group {
	CALLS_SAMPLE = 1 << 0,	 /* the least that a sample takes */
	CALLS_NAME = 1 << 1,	 /* a thread's name */
	CALLS_READ = 1 << 2,	 /* files of /proc */
	CALLS_COPY = 1 << 3,	 /* memory that may not be there */
	CALLS_APART = 1 << 4,	 /* a table of descriptors of its own */
	CALLS_CONTROL = 1 << 5,	 /* locks, masks, and disarming a thread */
	CALLS_MEMORY = 1 << 6,	 /* malloc(), and a new thread's stack */
	CALLS_TIMER = 1 << 7,	 /* arming a thread, as are the next two */
	CALLS_EVENT = 1 << 8,	 /* perf_event_open() */
	CALLS_BROKER = 1 << 9,	 /* its socket */
	CALLS_SIGNAL = 1 << 10,	 /* sending signals, or asking whether a process lives */
	CALLS_PROCESS = 1 << 11, /* joining a recording, and looking at the next program */
	CALLS_WRITER = 1 << 12,	 /* the threads that write a file of its own */
	CALLS_ALL = (1 << 13) - 1
};

/* What holds for one thread. */
struct restrictions {
	unsigned filters;   /* how many */
	unsigned forbidden; /* enum call_group */
};

/* The groups with a call that the filter may not let through. One thread calls these at a time. */
unsigned agent_calls_forbidden_by(const struct sock_fprog *filter);
bool agent_calls_may_add_filter(const struct sock_fprog *filter);

/* From the text of a thread's status file. */
unsigned agent_calls_filters_in(const char *status);
/* Of the calling thread. It only opens, reads and closes. */
unsigned agent_calls_count_filters(void);
/* For filters that cannot be read: a child tries the calls that ordinary programs do not make. */
struct restrictions agent_calls_try_out(void);
