/* Where a group of events can be opened. */
#include "event/layout.h"

#include "event/set.h"

const struct event_variant *event_variant_for(const struct event *event, int core_type)
{
	array_each(variant, &event->variants)
		if (variant->core_type == core_type || variant->core_type == NO_CORE_TYPE)
			return variant;
	return NULL;
}

uint64_t event_core_types(const struct event *event)
{
	uint64_t types = 0;

	array_each(variant, &event->variants)
		if (variant->core_type != NO_CORE_TYPE && variant->core_type < MOST_CORE_TYPES)
			types |= core_type_bit(variant->core_type);
	return types;
}

uint64_t group_core_types(const struct tacho_events *events, size_t leader)
{
	uint64_t common = UINT64_MAX, gathered = 0;

	for (size_t i = 0, size = events_group_size(events, leader); i < size; i++) {
		uint64_t own = event_core_types(&events->items[leader + i]);

		if (events->items[leader + i].is_gathered)
			gathered |= own;
		else
			common &= own ?: UINT64_MAX;
	}
	return common == UINT64_MAX ? gathered ?: core_type_bit(NO_CORE_TYPE) : common;
}

bool group_runs_on(const struct tacho_events *events, size_t leader, int core_type, int cpu)
{
	for (size_t i = 0, size = events_group_size(events, leader); i < size; i++) {
		const struct event_variant *variant =
			event_variant_for(&events->items[leader + i], core_type);

		if (variant && !cpus_has(&variant->cpus, cpu))
			return false;
	}
	return true;
}

bool group_covers(const struct tacho_events *events, size_t leader, const struct target *target)
{
	uint64_t core_types = group_core_types(events, leader);

	for (int cpu = -1; (cpu = cpus_next(&target->online, cpu)) >= 0;) {
		bool runs = false;

		for (int type = NO_CORE_TYPE; type < MOST_CORE_TYPES && !runs; type++)
			runs = (core_types & core_type_bit(type)) &&
			       group_runs_on(events, leader, type, cpu);
		if (!runs || !cpus_has(&target->cpus, cpu))
			return false;
	}
	return true;
}

static struct tacho_error *check_event(const struct event *event, const struct target *target)
{
	if (event_variant_for(event, NO_CORE_TYPE) &&
	    (target->threads.count || target->cgroup_fd >= 0))
		return error_advise(error_new(EINVAL,
					      "the event %s counts for a whole part of the "
					      "machine, not for threads",
					      event->name),
				    "measure it on CPUs alone");
	/* The kernel would look for the probe's name in the memory of the forking process, and
	 * fail. */
	if (event->probe && target->inherits)
		return error_advise(error_new(EINVAL,
					      "the probe %s cannot be inherited: it would make the "
					      "target's fork() fail",
					      event->name),
				    "measure threads that exist already, a cgroup or CPUs");
	return NULL;
}

struct tacho_error *layout_check(const struct tacho_events *events, const struct target *target)
{
	if (!events->count)
		return error_advise(error_new(EINVAL, "the list of events is empty"),
				    "add an event to it");
	array_each(event, events) {
		const char *leader = events->items[event->leader].name;

		TRY(check_event(event, target));
		if (events_group_size(events, event->leader) > MOST_GROUP_MEMBERS)
			return error_advise(error_new(E2BIG,
						      "the group of %s has more than %d events",
						      leader, MOST_GROUP_MEMBERS),
					    "split it");
		if (!group_core_types(events, event->leader))
			return error_advise(
				error_new(EINVAL,
					  "no core type has all the events in the group of %s",
					  leader),
				"make a group for each core type");
	}
	return NULL;
}
