/*
 * A tally with a row for each thread. docs/stat.md explains the two ways.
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
#include "stat/tally.h"
#include "system/allowance.h"

enum {
	MOST_DESCRIPTORS_FOR_HEIRS = 32768
};

struct thread_tally {
	struct tally tally;
	struct target target;
	struct roster roster;
	struct heirs heirs;
	bool has_missed;
};

static struct tacho_error *enable(struct tally *base, bool enabled)
{
	return roster_enable(&((struct thread_tally *)base)->roster, enabled);
}

static struct tacho_error *look_for_new_threads(struct thread_tally *tally)
{
	bool has_new;

	/* A process that has ended has none. */
	tacho_error_free(target_refresh(&tally->target, &has_new));
	return has_new ? roster_add_found(&tally->roster, &tally->target) : NULL;
}

static void warn_of_misses(struct thread_tally *tally)
{
	if (!tally->has_missed)
		notice(tally->roster.options->notices,
		       "threads came and went too fast to follow; some "
		       "may be counted with the thread that started them");
	tally->has_missed = true;
}

static struct tacho_error *read_all(struct tally *base, struct stat_table *table)
{
	struct thread_tally *tally = (struct thread_tally *)base;

	for (size_t place = 0; place < tally->roster.founder_count; place++) {
		if (place == table->rows.count &&
		    !stat_table_add(
			    table,
			    (struct stat_row){
				    .id = tacho_counters_place(tally->roster.founders, place).tid,
				    .cpus = 1 }))
			return error_no_memory();
		TRY(tacho_counters_read_place(tally->roster.founders, place,
					      table->rows.items[place].counts, table->width));
	}
	if (!tally->heirs.sideband && tally->roster.options->inherits)
		TRY(look_for_new_threads(tally));
	if (tally->heirs.sideband && !heirs_catch_up(&tally->heirs))
		warn_of_misses(tally);
	return roster_read_heirs(&tally->roster, tally->has_missed, table);
}

static void close_all(struct tally *base)
{
	struct thread_tally *tally = (struct thread_tally *)base;

	heirs_close(&tally->heirs);
	roster_deinit(&tally->roster);
	target_deinit(&tally->target);
	free(tally);
}

/* Each has a ring too. Half of what is allowed is left for the rest. */
static bool can_afford_heirs(const struct thread_tally *tally)
{
	const struct target *target = &tally->target;
	size_t descriptors = target->threads.count * (tally->roster.width + 1) *
			     (cpus_count(&target->online) + 1);
	uint64_t rings = allowance_read("").ring_bytes / (2 * ring_page_size());
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return target->threads.count == 1 ||
	       descriptors <= MIN(MIN(limit.rlim_cur, rings) / 2, MOST_DESCRIPTORS_FOR_HEIRS);
}

static struct tacho_error *open_founders(struct thread_tally *tally)
{
	scoped(events_deinit) struct tacho_events events = { 0 };
	struct target *target = &tally->target;

	target->inherits = tally->roster.options->inherits && can_afford_heirs(tally);
	target_make_mappable(target);
	TRY(events_copy(&tally->roster.options->columns->events, &events));
	if (target->inherits)
		heirs_prepare(&events);
	TRY(counters_open_on(&events, target, true, &tally->roster.founders));
	tally->tally.opened = tacho_counters_events(tally->roster.founders);
	tally->roster.is_enabled = target->starts_at_exec;
	return roster_add_founders(&tally->roster,
				   tally->roster.options->inherits && !target->inherits);
}

static struct tacho_error *open_once(const struct stat_options *options,
				     const struct tacho_target *target, struct thread_tally *tally)
{
	*tally = (struct thread_tally){ .tally = { enable, read_all, close_all, NULL },
					.roster = { .options = options,
						    .width = options->columns->events.count,
						    .lock = PTHREAD_MUTEX_INITIALIZER } };
	TRY(target_resolve("", target, &tally->target));
	if (options->cpus && !tally->target.threads.count)
		TRY(target_take_all_threads(&tally->target));
	TRY(open_founders(tally));
	if (!tally->target.inherits)
		return NULL;
	return heirs_start(
		&tally->heirs, &tally->roster.founders->set, &tally->target,
		(struct heirs_handler){ roster_on_task, roster_on_count, &tally->roster });
}

/* System-wide, the thread that listens is among the new ones. */
static bool is_ours(int tid)
{
	return tgkill(getpid(), tid, 0) == 0;
}

/* Catches up with what happened before the heirs were listened for. False if one was missed. */
static bool knows_every_thread(struct thread_tally *tally)
{
	bool is_following = tally->heirs.sideband, has_new = false, knows_all = true;

	if (is_following) {
		tacho_error_free(target_refresh(&tally->target, &has_new));
		heirs_catch_up(&tally->heirs);
	}
	roster_name_founders(&tally->roster);
	array_each(tid, &tally->target.threads)
		knows_all &= !has_new || roster_has(&tally->roster, *tid) || is_ours(*tid);
	return knows_all;
}

struct tacho_error *tally_by_thread(const struct stat_options *options,
				    const struct tacho_target *target, struct tally **out)
{
	for (uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + SECOND;; close_all(take(*out))) {
		struct thread_tally *tally = malloc(sizeof(*tally));

		if (!tally)
			return error_no_memory();
		*out = &tally->tally;
		TRY(open_once(options, target, tally));
		bool knows_all = knows_every_thread(tally);

		if (options->inherits && !tally->target.inherits)
			notice(options->notices,
			       "with %zu threads, new ones are looked for only at each interval, "
			       "and counted from then",
			       tally->roster.founder_count);
		if (!knows_all && clock_ns(CLOCK_MONOTONIC) < deadline)
			continue;
		if (!knows_all)
			warn_of_misses(tally);
		return NULL;
	}
}
