/* What the signal handler and the hooks must reach. */
#pragma once

#include <unistd.h>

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

/* False also in a child of vfork() or of a bare system call, which has none of our events. */
static inline bool agent_is_sampling_here(void)
{
	return agent.pid == getpid();
}
