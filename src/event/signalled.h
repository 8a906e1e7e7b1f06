/* Events that signal the thread that they follow, for the agent and the broker alike. */
#pragma once

#include "event/open.h"

/* In the sig_data of the agent's SIGTRAPs, and the value of its timers' signals. */
#define AGENT_SIGNAL_MARK 0x74616368

/*
 * Fills in the attr of one thread's event, which says so far what to sample, at which levels and
 * how often. It starts disabled, and ends at exec.
 */
void signalled_prepare(struct perf_event_attr *attr, bool with_kernel_stacks, bool by_sigtrap);
/* The size of that event's ring. */
size_t signalled_ring_size(const struct perf_event_attr *attr);
/* Before Linux 6.12 its SIGTRAP can interrupt a system call, or kill the program after exec. */
bool sigtrap_is_safe(void);
