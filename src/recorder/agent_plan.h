/* How the agent is to sample. Plain data, settled once for all the processes of a recording. */
#pragma once

#include <limits.h>

#include "recorder/recorder.h"

enum agent_way {
	BY_EVENTS,
	BY_BROKER,
	BY_CPU_TIMERS,
	BY_WALL_TIMERS,
};

struct agent_plan {
	enum agent_way way;
	enum stack_mode stacks;
	int cpu;	       /* or -1 */
	uint64_t timer_period; /* 0 unless the event is a clock, for which a timer can stand in */
	struct perf_event_attr attr;
	bool needs_kernel; /* so it cannot do with user mode */
	bool lacks_kernel; /* although that was asked for */
	char name[512], filter[512], probe[PATH_MAX], broker[PATH_MAX];
};

/* Tries it out on the calling thread. Every fallback gets a notice. */
struct tacho_error *agent_plan_make(const struct record_options *options, struct agent_plan *out);
/* For a process in which SIGTRAP is not ours to use. */
void agent_plan_avoid_sigtrap(struct agent_plan *plan);
/* Opens one thread's event, disabled, and maps its ring. */
struct tacho_error *agent_plan_open(struct agent_plan *plan, int tid, int *fd,
				    struct perf_event_mmap_page **ring);
void agent_plan_unmap(const struct agent_plan *plan, struct perf_event_mmap_page *ring);

static inline bool agent_plan_uses_timers(const struct agent_plan *plan)
{
	return plan->way == BY_CPU_TIMERS || plan->way == BY_WALL_TIMERS;
}

/* As events_parse(); but a tracepoint or probe that we cannot look up is left to the broker. */
struct tacho_error *agent_plan_parse_events(struct tacho_events *events, const char *text,
					    bool has_broker);
/* Consumes an error of the agent's, and says first why the kernel engine was not used. */
struct tacho_error *agent_plan_blame_refusal(const struct record_options *options,
					     struct tacho_error *error);
