/* A list of events, open on every thread and CPU of a target, and on every core type. */
#pragma once

#include "event/event.h"
#include "event/target.h"

enum {
	MOST_GROUP_MEMBERS = 64
};

struct descriptor {
	int fd;
	uint32_t event;
	uint64_t id;
};

/* One group, or one lone event, open on one thread, CPU and core type. */
struct open_group {
	uint32_t first, count; /* descriptors */
	uint32_t place;
	uint32_t leader; /* of the group in the list */
	struct tacho_place where;
	int core_type;
};

struct coverage {
	bool is_open;		 /* anywhere */
	bool can_be_multiplexed; /* of a leader, for its group */
	bool is_partial;	 /* a thread can run where it is not counted */
};

/* A zeroed one can be closed. */
struct event_set {
	struct tacho_events events; /* as opened */
	struct coverage *coverage;  /* by event */
	/* The target's threads or, if it has none, its CPUs. */
	ARRAY(struct tacho_place) places;
	ARRAY(struct open_group) groups; /* by place, then by leader */
	ARRAY(struct descriptor) descriptors;
	bool may_miss_threads; /* they were being started too fast to catch them all */
	uint64_t lost_before_reopening;
};

/*
 * Opens set->events, which the caller has filled in, disabled. If `skips_unsupported`, an event
 * that the machine lacks is left out. A thread of a process that has ended meanwhile is no error.
 */
struct tacho_error *event_set_open(struct event_set *set, struct target *target,
				   bool skips_unsupported);
/* A CPU-wide event dies when its CPU goes offline. This opens those of one CPU anew, disabled. */
struct tacho_error *event_set_reopen(struct event_set *set, const struct target *target, int cpu);
/* Closes the descriptors and keeps the events, so that it can be opened again. */
void event_set_close(struct event_set *set);
void event_set_deinit(struct event_set *set);

struct tacho_error *event_set_enable(const struct event_set *set, bool enabled);
/* The kernel's own count of records that found no room; 0 without READ_FORMAT_LOST. */
uint64_t event_set_lost(const struct event_set *set);

struct event_total {
	uint64_t count, time_running;
};

/* Of the first event, whose read_format must start with PERF_FORMAT_TOTAL_TIME_RUNNING. */
struct event_total event_set_total(const struct event_set *set);

/* Whether the event can be enabled and yet not count. */
static inline bool event_set_may_miss_time(const struct event_set *set, size_t event)
{
	return set->coverage[event].is_partial ||
	       set->coverage[set->events.items[event].leader].can_be_multiplexed;
}

static inline const struct descriptor *group_descriptors(const struct event_set *set,
							 const struct open_group *group)
{
	return &set->descriptors.items[group->first];
}
