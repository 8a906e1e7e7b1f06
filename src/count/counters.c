/* Opening, switching and closing a set of counters. */
#include "count/counters.h"

#include "base/options.h"
#include "base/scoped.h"
#include "count/mapping.h"

_Static_assert(sizeof(struct tacho_counters_options) == 16, "no padding");

static void ask_for_counts(struct tacho_events *events, const struct target *target)
{
	array_each(event, events) {
		bool is_grouped = events_group_size(events, event->leader) > 1;

		event->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
					  PERF_FORMAT_TOTAL_TIME_RUNNING |
					  (is_grouped ? PERF_FORMAT_GROUP : 0);
#if defined(__aarch64__)
		event->asks_for_user_access =
			event->is_on_core_pmu && target_is_caller_alone(target);
#else
		(void)target;
#endif
	}
}

static struct tacho_error *open_counters(struct tacho_counters *counters,
					 const struct tacho_events *events, struct target *target,
					 bool skips_unsupported)
{
	struct event_set *set = &counters->set;

	TRY(events_copy(events, &set->events));
	ask_for_counts(&set->events, target);
	TRY(event_set_open(set, target, skips_unsupported));
	TRY(place_times_open(&counters->place_times, set, target));
	counters->is_inherited = target->inherits;
	counters->is_enabled = target->starts_at_exec;
	if (set->events.count == 1 && set->descriptors.count == 1 && !set->may_miss_threads &&
	    !counters->place_times.count)
		counters->lone_fd = set->descriptors.items[0].fd;
	counters->baselines = calloc(set->descriptors.count + 1, sizeof(*counters->baselines));
	return counters->baselines ? NULL : error_no_memory();
}

struct tacho_error *counters_open_on(const struct tacho_events *events, struct target *target,
				     bool skips_unsupported, struct tacho_counters **out)
{
	*out = malloc(sizeof(**out));
	if (!*out)
		return error_no_memory();
	**out = (struct tacho_counters){ .access = no_user_access(), .lone_fd = -1 };
	struct tacho_error *error = open_counters(*out, events, target, skips_unsupported);

	if (error)
		tacho_counters_close(take(*out));
	return error;
}

struct tacho_error *tacho_counters_open(const struct tacho_events *events,
					const struct tacho_target *target,
					const struct tacho_counters_options *options,
					struct tacho_counters **out)
{
	scoped(target_deinit) struct target resolved = { .cgroup_fd = -1 };
	struct tacho_counters_options ours;

	*out = NULL;
	TRY(options_import(&ours, sizeof(ours), options, "tacho_counters_options"));
	TRY(options_check_flags(ours.flags, TACHO_COUNTERS_SKIP_UNSUPPORTED,
				"tacho_counters_options"));
	TRY(target_resolve("", target, &resolved));
	return counters_open_on(events, &resolved, ours.flags & TACHO_COUNTERS_SKIP_UNSUPPORTED,
				out);
}

void tacho_counters_close(struct tacho_counters *counters)
{
	if (!counters)
		return;
	tacho_counters_unmap(counters);
	place_times_close(&counters->place_times);
	event_set_deinit(&counters->set);
	free(counters->baselines);
	free(counters);
}

const struct tacho_events *tacho_counters_events(const struct tacho_counters *counters)
{
	return &counters->set.events;
}

struct tacho_error *tacho_counters_enable(struct tacho_counters *counters)
{
	counters->is_enabled = true;
	TRY(event_set_enable(&counters->set, true));
	place_times_enable(&counters->place_times, true);
	return NULL;
}

struct tacho_error *tacho_counters_disable(struct tacho_counters *counters)
{
	counters->is_enabled = false;
	place_times_enable(&counters->place_times, false);
	return event_set_enable(&counters->set, false);
}

/* The kernel's own reset keeps the times, and the counts of children that have ended. */
struct tacho_error *tacho_counters_reset(struct tacho_counters *counters)
{
	array_each(group, &counters->set.groups)
		TRY(counters_read_group(counters, group, &counters->baselines[group->first]));
	place_times_reset(&counters->place_times);
	if (counters->access->is_mapped)
		counters->access->lone_baseline = counters->baselines[0];
	return NULL;
}

size_t tacho_counters_place_count(const struct tacho_counters *counters)
{
	return counters->set.places.count;
}

struct tacho_place tacho_counters_place(const struct tacho_counters *counters, size_t place)
{
	return place < counters->set.places.count ? counters->set.places.items[place]
						  : (struct tacho_place){ -1, -1 };
}
