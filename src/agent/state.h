/* What the signal handler and the hooks must reach. */
#pragma once

#include <unistd.h>

#include "agent/signal_stack.h"
#include "recorder/channel.h"

/* Reaching it never allocates. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

enum {
	LABEL_SIZE = 128
};

struct agent {
	_Atomic int pid; /* of the process that is sampled; 0 if none is */
	/* These do not change while any thread has an event or a timer. */
	struct channel channel;
	struct agent_plan plan;
};

extern struct agent agent;

/*
 * False also in a child of vfork() or of a bare system call, which has none of our events, and
 * under a filter that does not let us find out.
 */
static inline bool agent_is_sampling_here(void)
{
	return may_call(CALLS_CONTROL) && agent.pid == getpid();
}

/* How the kernel names it. */
static inline clockid_t thread_cpu_clock(int tid)
{
	return (clockid_t)(~(unsigned)tid << 3 | 6);
}
