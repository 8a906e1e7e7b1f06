/* Where a group of events can be opened: on which core types and CPUs, and for which targets. */
#pragma once

#include "event/event.h"
#include "event/target.h"

enum {
	MOST_CORE_TYPES = 16
};

static inline uint64_t core_type_bit(int core_type)
{
	return BIT(core_type - NO_CORE_TYPE);
}

/* NULL if the event has no variants. */
const struct event_variant *event_variant_for(const struct event *event, int core_type);

/* A bit for each core type that has it; 0 if it is the same on all cores. */
uint64_t event_core_types(const struct event *event);
/* A bit for each copy of the group to open: NO_CORE_TYPE's alone if it is the same on all cores. */
uint64_t group_core_types(const struct tacho_events *events, size_t leader);
bool group_runs_on(const struct tacho_events *events, size_t leader, int core_type, int cpu);
/* Whether it counts wherever the target's threads may run. */
bool group_covers(const struct tacho_events *events, size_t leader, const struct target *target);

/* Refuses what could not be opened, or would do harm, with the reason. */
struct tacho_error *layout_check(const struct tacho_events *events, const struct target *target);
