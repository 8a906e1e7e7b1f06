/* Which system calls the program's seccomp filters leave to the agent. All is signal-safe. */
#pragma once

#include "recorder/agent_calls.h"

/* Takes a set of enum call_group. It makes no system call. */
bool may_call(unsigned groups);

/* A thread that no hook has started is taken to be under the filters of all the others. */
struct restrictions allowed_here(void);
void allowed_set_here(struct restrictions restrictions);
struct restrictions allowed_everywhere(void);
void allowed_set_everywhere(struct restrictions restrictions);
/* Whether a signal is safe for a thread that no hook has started, with so many filters. */
bool allowed_to_sample_stranger(unsigned filters);
