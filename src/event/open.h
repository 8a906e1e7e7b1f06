/* Opening one event on one thread or CPU. */
#pragma once

#include "event/event.h"

struct event_place {
	int tid;       /* -1 for all */
	int cpu;       /* -1 for all */
	int group_fd;  /* -1 for none */
	int cgroup_fd; /* -1 for none */
};

/*
 * Drops optional features that the kernel is too old for, and narrows to user mode if privilege is
 * lacking. `event` is changed to say what was opened, so later places open it the same way.
 * `variant` is one of the event's, or NULL.
 */
struct tacho_error *event_open(struct event *event, const struct event_variant *variant,
			       struct event_place place, int *fd);

/* A disabled event that counts nothing, with the further settings of `attr`. -1 on failure. */
int event_open_idle(struct perf_event_attr attr, int tid, int cpu);

/*
 * Consumes the error of opening the events. If it is a denial, gives that of the event which needs
 * the most privilege, so that one remedy is enough for all.
 */
struct tacho_error *events_explain_denial(struct tacho_error *error, struct tacho_events *events,
					  struct event_place place);

/* In user mode alone these would count nothing, and look as if nothing had happened. */
bool event_happens_only_in_kernel(const struct event *event);

/* Whether an error of event_open means that this machine has no such event. */
bool event_is_unsupported(const struct tacho_error *error);
