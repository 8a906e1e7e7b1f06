/*
 * Counters with a row for each thread. docs/stat.md explains the two ways.
 *
 * Founders, the threads that were there at the start, have inherited counters. An heir gets
 * counters of its own when it is heard of, and newer kernels report its exact total when it ends; a
 * founder's row is its counter less its heirs. If that would take too many descriptors, nothing is
 * inherited, and new threads are found by looking.
 */
#include <signal.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "stat/roster.h"
#include "stat/row_counters.h"
#include "system/allowance.h"

enum {
	MOST_DESCRIPTORS_FOR_HEIRS = 32768
};

struct thread_counters {
	struct row_counters base;
	struct target target;
	struct roster roster;
	struct heirs heirs;
	bool has_missed;
};

static struct tacho_error *enable(struct row_counters *base, bool enabled)
{
	return roster_enable(&((struct thread_counters *)base)->roster, enabled);
}

static struct tacho_error *look_for_new_threads(struct thread_counters *counters)
{
	bool has_new;

	/* A process that has ended has none. */
	tacho_error_free(target_refresh(&counters->target, &has_new));
	return has_new ? roster_add_found(&counters->roster, &counters->target) : NULL;
}

static void warn_of_misses(struct thread_counters *counters)
{
	if (!counters->has_missed)
		notice(counters->roster.options->notices,
		       "threads came and went too fast to follow; some "
		       "may be counted with the thread that started them");
	counters->has_missed = true;
}

static struct tacho_error *read_all(struct row_counters *base, struct stat_table *table)
{
	struct thread_counters *counters = (struct thread_counters *)base;

	for (size_t place = 0; place < counters->roster.founder_count; place++) {
		int tid = tacho_counters_place(counters->roster.founders, place).tid;

		if (place == table->rows.count &&
		    !stat_table_add(table, (struct stat_row){ .id = tid, .cpus = 1 }))
			return error_no_memory();
		TRY(tacho_counters_read_place(counters->roster.founders, place,
					      table->rows.items[place].counts, table->width));
	}
	if (!counters->heirs.sideband && counters->roster.options->inherits)
		TRY(look_for_new_threads(counters));
	if (counters->heirs.sideband && !heirs_catch_up(&counters->heirs))
		warn_of_misses(counters);
	return roster_read_heirs(&counters->roster, counters->has_missed, table);
}

static void close_all(struct row_counters *base)
{
	struct thread_counters *counters = (struct thread_counters *)base;

	heirs_close(&counters->heirs);
	roster_deinit(&counters->roster);
	target_deinit(&counters->target);
	free(counters);
}

/* Each has a ring too. Half of what is allowed is left for the rest. */
static bool can_afford_heirs(const struct thread_counters *counters)
{
	const struct target *target = &counters->target;
	size_t descriptors = target->threads.count * (counters->roster.width + 1) *
			     (cpus_count(&target->online) + 1);
	uint64_t rings = allowance_read("").ring_bytes / (2 * ring_page_size());
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return target->threads.count == 1 ||
	       descriptors <= MIN(MIN(limit.rlim_cur, rings) / 2, MOST_DESCRIPTORS_FOR_HEIRS);
}

static struct tacho_error *open_founders(struct thread_counters *counters,
					 const struct planted_probes *probes)
{
	scoped(events_deinit) struct tacho_events events = { 0 };
	struct target *target = &counters->target;

	target->inherits = counters->roster.options->inherits && can_afford_heirs(counters);
	target_make_mappable(target);
	TRY(events_copy(&counters->roster.options->columns->events, &events));
	if (target->inherits)
		heirs_prepare(&events);
	array_each(event, &events)
		probes_guard(probes, &event->attr);
	TRY(counters_open_on(&events, target, true, &counters->roster.founders));
	counters->base.opened = tacho_counters_events(counters->roster.founders);
	counters->roster.is_enabled = target->starts_at_exec;
	return roster_add_founders(&counters->roster,
				   counters->roster.options->inherits && !target->inherits);
}

static struct tacho_error *open_once(const struct stat_options *options,
				     const struct tacho_target *target,
				     const struct planted_probes *probes,
				     struct thread_counters *counters)
{
	*counters = (struct thread_counters){ .base = { enable, read_all, close_all, NULL },
					      .roster = { .options = options,
							  .width = options->columns->events.count,
							  .lock = PTHREAD_MUTEX_INITIALIZER } };
	TRY(target_resolve("", target, &counters->target));
	if (options->cpus && !counters->target.threads.count)
		TRY(target_take_all_threads(&counters->target));
	TRY(open_founders(counters, probes));
	if (!counters->target.inherits)
		return NULL;
	return heirs_start(
		&counters->heirs, &counters->roster.founders->set, &counters->target,
		(struct heirs_handler){ roster_on_task, roster_on_count, &counters->roster });
}

/* System-wide, the thread that listens is among the new ones. */
static bool is_ours(int tid)
{
	return tgkill(getpid(), tid, 0) == 0;
}

/* Catches up with what happened before the heirs were listened for. False if one was missed. */
static bool knows_every_thread(struct thread_counters *counters)
{
	bool is_following = counters->heirs.sideband, has_new = false, knows_all = true;

	if (is_following) {
		tacho_error_free(target_refresh(&counters->target, &has_new));
		heirs_catch_up(&counters->heirs);
	}
	roster_name_founders(&counters->roster);
	array_each(tid, &counters->target.threads)
		knows_all &= !has_new || roster_has(&counters->roster, *tid) || is_ours(*tid);
	return knows_all;
}

struct tacho_error *row_counters_by_thread(const struct stat_options *options,
					   const struct tacho_target *target,
					   const struct planted_probes *probes,
					   struct row_counters **out)
{
	for (uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + SECOND;; close_all(take(*out))) {
		struct thread_counters *counters = malloc(sizeof(*counters));

		if (!counters)
			return error_no_memory();
		*out = &counters->base;
		TRY(open_once(options, target, probes, counters));
		bool knows_all = knows_every_thread(counters);

		if (options->inherits && !counters->target.inherits)
			notice(options->notices,
			       "with %zu threads, new ones are looked for only at each interval, "
			       "and counted from then",
			       counters->roster.founder_count);
		if (!knows_all && clock_ns(CLOCK_MONOTONIC) < deadline)
			continue;
		if (!knows_all)
			warn_of_misses(counters);
		return NULL;
	}
}
