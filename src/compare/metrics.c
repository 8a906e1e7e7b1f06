/* Chooses what a comparison measures. */
#include "compare/metrics.h"

#include "base/numbers.h"
#include "base/scoped.h"
#include "base/text.h"
#include "event/event.h"

static const struct metric built_in[METRIC_FIRST_EVENT] = {
	[METRIC_WALL_TIME] = { "wall-time", "ns", 1 },
	[METRIC_CPU_TIME] = { "cpu-time", "ns", 1 },
	[METRIC_PEAK_MEMORY] = { "peak-memory", "bytes", 1 },
};

static const char *const default_events[] = {
	"task-clock", "context-switches",	 "cpu-migrations",	   "page-faults",
	"cycles",     "stalled-cycles-frontend", "stalled-cycles-backend", "instructions",
	"branches",   "branch-misses",
};

static void events_release(struct tacho_events **events)
{
	tacho_events_free(*events);
}

static struct tacho_error *try_counting(const char *name)
{
	scoped(events_release) struct tacho_events *events = NULL;
	struct tacho_counters *counters;

	TRY(tacho_events_parse(name, &events));
	TRY(tacho_counters_open(events, NULL, NULL, &counters));
	tacho_counters_close(counters);
	return NULL;
}

struct tacho_error *metrics_add_defaults(struct comparison *comparison,
					 const struct notices *notices)
{
	for (size_t i = 0; i < COUNT_OF(default_events); i++) {
		struct tacho_error *refusal = try_counting(default_events[i]);
		bool is_available = !refusal;

		/* Every machine has the first, so its refusal is news. */
		if (refusal && i == 0)
			notice(notices, "counters are left out: %s", tacho_error_message(refusal));
		tacho_error_free(refusal);
		if (is_available)
			TRY(tacho_events_add(comparison->events, default_events[i]));
	}
	return NULL;
}

struct tacho_error *metrics_judge_by(struct comparison *comparison, const char *name)
{
	size_t count = tacho_events_count(comparison->events), *judged = &comparison->judged;

	for (*judged = 0; *judged < METRIC_FIRST_EVENT; ++*judged)
		if (same_string(built_in[*judged].name, name))
			return NULL;
	for (size_t i = 0; i < count; i++, ++*judged)
		if (same_string(tacho_events_name(comparison->events, i), name))
			return NULL;
	TRY(tacho_events_add(comparison->events, name));
	/* A top-down event comes after a leader that it was given. */
	if (comparison->events->items[count].is_gathered) {
		count++;
		++*judged;
	}
	if (tacho_events_count(comparison->events) != count + 1)
		return error_advise(error_new(EINVAL, "'%s' is more than one event", name),
				    "name one event, or wall-time, cpu-time or peak-memory");
	return NULL;
}

static struct metric metric_of(const struct tacho_events *events, size_t event)
{
	const char *name = tacho_events_name(events, event);

	if (event_is_clock(tacho_events_attr(events, event)))
		return (struct metric){ name, "ns", 1 };
	return (struct metric){ name, tacho_events_unit(events, event),
				tacho_events_scale(events, event) };
}

static struct tacho_error *check_judged_event(const struct comparison *comparison)
{
	size_t count = tacho_events_count(comparison->events);
	size_t event = comparison->judged - METRIC_FIRST_EVENT;
	scoped_memory struct tacho_count *counts = calloc(count, sizeof(*counts));

	if (!counts)
		return error_no_memory();
	TRY(tacho_counters_read(comparison->trial, counts, count));
	if (counts[event].status != TACHO_COUNT_UNSUPPORTED)
		return NULL;
	return error_advise(error_new(ENOENT, "cannot judge by %s: this machine cannot count it",
				      tacho_events_name(comparison->events, event)),
			    "name another event, or wall-time, cpu-time or peak-memory");
}

static struct tacho_error *add_events(struct comparison *comparison)
{
	const struct tacho_counters_options options = { sizeof(options),
							TACHO_COUNTERS_SKIP_UNSUPPORTED };

	TRY(tacho_counters_open(comparison->events, NULL, &options, &comparison->trial));
	const struct tacho_events *opened = tacho_counters_events(comparison->trial);

	for (size_t i = 0; i < tacho_events_count(opened); i++)
		if (!array_add(&comparison->metrics, metric_of(opened, i)))
			return error_no_memory();
	return comparison->judged < METRIC_FIRST_EVENT ? NULL : check_judged_event(comparison);
}

struct tacho_error *metrics_settle(struct comparison *comparison)
{
	size_t event_count = tacho_events_count(comparison->events);

	for (size_t i = 0; i < METRIC_FIRST_EVENT; i++)
		if (!array_add(&comparison->metrics, built_in[i]))
			return error_no_memory();
	if (event_count)
		TRY(add_events(comparison));
	array_each(contender, &comparison->contenders) {
		contender->series =
			calloc(METRIC_FIRST_EVENT + event_count, sizeof(*contender->series));
		if (!contender->series)
			return error_no_memory();
	}
	return NULL;
}
