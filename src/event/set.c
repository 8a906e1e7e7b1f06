/* A list of events, open across a target. */
#include "event/set.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "event/layout.h"
#include "event/open.h"
#include "system/settle.h"

struct opening {
	struct event_set *set;
	const struct target *target;
	bool skips_unsupported;
	struct tacho_error *unsupported; /* the first such refusal that was let pass */
	size_t unsupported_event;
};

static void close_from(struct event_set *set, size_t descriptor, size_t group)
{
	while (set->descriptors.count > descriptor)
		close(set->descriptors.items[--set->descriptors.count].fd);
	set->groups.count = group;
}

void event_set_close(struct event_set *set)
{
	close_from(set, 0, 0);
	set->places.count = 0;
	free(take(set->coverage));
}

void event_set_deinit(struct event_set *set)
{
	event_set_close(set);
	free(set->descriptors.items);
	free(set->groups.items);
	free(set->places.items);
	events_deinit(&set->events);
	*set = (struct event_set){ 0 };
}

/* A hybrid machine may have an event on one core type only. */
static struct tacho_error *let_pass_if_unsupported(struct opening *opening, size_t index,
						   struct tacho_error *error)
{
	struct event_set *set = opening->set;

	if (!event_is_unsupported(error) ||
	    (!opening->skips_unsupported && set->events.items[index].variants.count < 2))
		return error;
	set->coverage[index].is_partial = true;
	if (!opening->unsupported || set->coverage[opening->unsupported_event].is_open) {
		tacho_error_free(opening->unsupported);
		opening->unsupported = take(error);
		opening->unsupported_event = index;
	}
	tacho_error_free(error);
	return NULL;
}

static struct tacho_error *open_members(struct opening *opening, size_t leader, int core_type,
					struct tacho_place where)
{
	struct event_set *set = opening->set;
	struct open_group group = { (uint32_t)set->descriptors.count,
				    0,
				    (uint32_t)set->places.count,
				    (uint32_t)leader,
				    where,
				    core_type };
	struct event_place place = { where.tid, where.cpu, -1, opening->target->cgroup_fd };

	for (size_t index = leader, end = leader + events_group_size(&set->events, leader);
	     index < end; index++) {
		struct event *event = &set->events.items[index];
		const struct event_variant *variant = event_variant_for(event, core_type);
		struct descriptor descriptor = { .event = (uint32_t)index };

		/* What the first thread lacked, so do the others. */
		if (set->places.count && where.tid >= 0 && !set->coverage[index].is_open)
			continue;
		if (event->variants.count && !variant) {
			set->coverage[index].is_partial = true;
			continue;
		}
		struct tacho_error *error = event_open(event, variant, place, &descriptor.fd);

		if (error) {
			TRY(let_pass_if_unsupported(opening, index, error));
			continue;
		}
		ioctl(descriptor.fd, PERF_EVENT_IOC_ID, &descriptor.id);
		if (!array_add(&set->descriptors, descriptor)) {
			close(descriptor.fd);
			return error_no_memory();
		}
		set->coverage[index].is_open = true;
		if (!group.count++)
			place.group_fd = descriptor.fd;
	}
	return !group.count || array_add(&set->groups, group) ? NULL : error_no_memory();
}

/* False if none of the descriptors from `first` on has precision that it may give up. */
static bool lower_precision(struct event_set *set, size_t first)
{
	bool is_lowered = false;

	for (size_t i = first; i < set->descriptors.count; i++) {
		struct event *event = &set->events.items[set->descriptors.items[i].event];

		if (event->wants_most_precise && event->attr.precise_ip) {
			event->attr.precise_ip--;
			is_lowered = true;
		}
	}
	return is_lowered;
}

/* On AMD, precision moves an event to another PMU, where the rest of its group cannot follow. */
static struct tacho_error *open_group(struct opening *opening, size_t leader, int core_type,
				      struct tacho_place where)
{
	struct event_set *set = opening->set;

	for (size_t first = set->descriptors.count;; close_from(set, first, set->groups.count)) {
		struct tacho_error *error = open_members(opening, leader, core_type, where);

		if (!error || tacho_error_errno(error) != EINVAL || !lower_precision(set, first))
			return error;
		tacho_error_free(error);
	}
}

static struct tacho_error *open_on_core_types(struct opening *opening, size_t leader,
					      struct tacho_place where)
{
	const struct tacho_events *events = &opening->set->events;
	uint64_t core_types = group_core_types(events, leader);

	for (int type = NO_CORE_TYPE; type < MOST_CORE_TYPES; type++)
		if ((core_types & core_type_bit(type)) &&
		    (where.cpu < 0 || group_runs_on(events, leader, type, where.cpu)))
			TRY(open_group(opening, leader, type, where));
	return NULL;
}

static struct tacho_error *open_groups(struct opening *opening, struct tacho_place place)
{
	const struct tacho_events *events = &opening->set->events;
	const struct target *target = opening->target;

	for (size_t leader = 0; leader < events->count;
	     leader += events_group_size(events, leader)) {
		if (place.tid < 0 || !target->has_cpus) {
			TRY(open_on_core_types(opening, leader, place));
			continue;
		}
		for (int cpu = -1; (cpu = cpus_next(&target->cpus, cpu)) >= 0;)
			TRY(open_on_core_types(opening, leader,
					       (struct tacho_place){ place.tid, cpu }));
	}
	return NULL;
}

static struct tacho_error *open_place(struct opening *opening, struct tacho_place place)
{
	struct event_set *set = opening->set;
	size_t descriptors = set->descriptors.count, groups = set->groups.count;
	struct tacho_error *error = open_groups(opening, place);

	if (!error)
		return array_add(&set->places, place) ? NULL : error_no_memory();
	if (tacho_error_errno(error) != ESRCH || target_names_thread(opening->target, place.tid))
		return error;
	tacho_error_free(error);
	close_from(set, descriptors, groups);
	return NULL;
}

static struct tacho_error *open_places(struct opening *opening)
{
	const struct target *target = opening->target;

	array_each(tid, &target->threads)
		TRY(open_place(opening, (struct tacho_place){ *tid, -1 }));
	for (int cpu = -1; !target->threads.count && (cpu = cpus_next(&target->cpus, cpu)) >= 0;)
		TRY(open_place(opening, (struct tacho_place){ -1, cpu }));
	if (!opening->set->places.count)
		return error_advise(error_new(ESRCH, "every thread of the target has ended"),
				    "check its id with `ps`");
	return NULL;
}

static struct tacho_error *check_all_open(struct opening *opening)
{
	struct event_set *set = opening->set;

	for (size_t i = 0; i < set->events.count; i++) {
		set->coverage[i].is_partial =
			opening->target->threads.count &&
			(set->coverage[i].is_partial ||
			 !group_covers(&set->events, set->events.items[i].leader, opening->target));
		if (set->coverage[i].is_open || opening->skips_unsupported)
			continue;
		if (opening->unsupported && opening->unsupported_event == i)
			return take(opening->unsupported);
		return error_advise(error_new(ENODEV, "none of the chosen CPUs has the event %s",
					      set->events.items[i].name),
				    "choose all CPUs, or those that its PMU lists under "
				    "/sys/bus/event_source/devices");
	}
	return NULL;
}

static struct tacho_error *say_descriptors_needed(struct tacho_error *error,
						  const struct event_set *set,
						  const struct target *target)
{
	size_t needed = set->events.count * MAX(target->threads.count, 1) *
			(target->has_cpus ? cpus_count(&target->cpus) : 1);

	if (error && tacho_error_errno(error) == EMFILE)
		return error_advise(error, "raise `ulimit -n`: these events need %zu descriptors",
				    needed);
	return error;
}

static bool needs_counter(const struct event *event)
{
	uint32_t type = event->attr.type;

	return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
	       type != PERF_TYPE_BREAKPOINT && !event->probe;
}

static struct tacho_error *open_once(struct event_set *set, const struct target *target,
				     bool skips_unsupported)
{
	struct opening opening = { set, target, skips_unsupported, NULL, 0 };

	TRY(layout_check(&set->events, target));
	set->coverage = calloc(set->events.count, sizeof(*set->coverage));
	if (!set->coverage)
		return error_no_memory();
	array_each(event, &set->events) {
		set->coverage[event->leader].can_be_multiplexed |= needs_counter(event);
		event->attr.disabled = 1;
		event->attr.inherit = target->inherits;
		event->attr.enable_on_exec = target->starts_at_exec;
	}
	struct tacho_error *error = open_places(&opening) ?: check_all_open(&opening);

	tacho_error_free(opening.unsupported);
	return say_descriptors_needed(error, set, target);
}

/*
 * A thread that starts after the listing, and before its creator's events are open, is missed. It
 * cannot be told from one that did inherit them, so the only cure is to start over.
 */
struct tacho_error *event_set_open(struct event_set *set, struct target *target,
				   bool skips_unsupported)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + SECOND;

	for (;; event_set_close(set)) {
		TRY(open_once(set, target, skips_unsupported));
		if (!target->inherits || (!target->processes.count && !target->has_all_threads))
			return NULL;
		threads_let_forks_finish(&target->threads);
		TRY(target_refresh(target, &set->may_miss_threads));
		if (!set->may_miss_threads || clock_ns(CLOCK_MONOTONIC) > deadline)
			return NULL;
	}
}

struct tacho_error *event_set_enable(const struct event_set *set, bool enabled)
{
	array_each(group, &set->groups) {
		const struct descriptor *first = group_descriptors(set, group);

		if (ioctl(first->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
			return error_os(errno, "cannot %s the event %s",
					enabled ? "enable" : "disable",
					set->events.items[first->event].name);
	}
	return NULL;
}

static uint64_t lost_by(const struct event_set *set, const struct descriptor *descriptor)
{
	const uint64_t fields_before = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
				       PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
	uint64_t words[3 + 3 * MOST_GROUP_MEMBERS];
	uint64_t format = set->events.items[descriptor->event].attr.read_format;
	size_t index = 1 + (size_t)__builtin_popcountll(format & fields_before);

	return (format & READ_FORMAT_LOST) && read(descriptor->fd, words, sizeof(words)) >
						      (ssize_t)(index * sizeof(*words))
		       ? words[index]
		       : 0;
}

uint64_t event_set_lost(const struct event_set *set)
{
	uint64_t lost = set->lost_before_reopening;

	array_each(descriptor, &set->descriptors)
		lost += lost_by(set, descriptor);
	return lost;
}

struct event_total event_set_total(const struct event_set *set)
{
	struct event_total total = { 0 };

	array_each(descriptor, &set->descriptors) {
		uint64_t words[4];

		if (!descriptor->event && read(descriptor->fd, words, sizeof(words)) > 0) {
			total.count += words[0];
			total.time_running += words[1];
		}
	}
	return total;
}

static struct tacho_error *reopen_group(struct event_set *set, const struct open_group *group,
					int cgroup_fd)
{
	struct event_place place = { -1, group->where.cpu, -1, cgroup_fd };

	for (size_t i = 0; i < group->count; i++) {
		struct descriptor *descriptor = &set->descriptors.items[group->first + i];
		struct event *event = &set->events.items[descriptor->event];
		int fd;

		TRY(event_open(event, event_variant_for(event, group->core_type), place, &fd));
		set->lost_before_reopening += lost_by(set, descriptor);
		close(descriptor->fd);
		descriptor->fd = fd;
		ioctl(fd, PERF_EVENT_IOC_ID, &descriptor->id);
		if (!i)
			place.group_fd = fd;
	}
	return NULL;
}

struct tacho_error *event_set_reopen(struct event_set *set, const struct target *target, int cpu)
{
	array_each(group, &set->groups)
		if (group->where.tid < 0 && group->where.cpu == cpu)
			TRY(reopen_group(set, group, target->cgroup_fd));
	return NULL;
}
