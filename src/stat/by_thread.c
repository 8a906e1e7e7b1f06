/*
 * A tally with a row for each thread. docs/stat.md explains the two ways.
 *
 * Founders, the threads that were there at the start, have inherited counters. An heir gets
 * counters of its own when it is heard of, and newer kernels report its exact total when it ends; a
 * founder's row is its counter less its heirs. If that would take too many descriptors, nothing is
 * inherited, and new threads are found by looking.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "count/scale.h"
#include "stat/heirs.h"
#include "stat/tally.h"
#include "system/allowance.h"
#include "system/sysfile.h"

enum {
	MOST_DESCRIPTORS_FOR_HEIRS = 32768
};

#define NO_FOUNDER SIZE_MAX

/* Founders come first, each at the index of its place. */
struct counted_thread {
	struct stat_row row;
	size_t founder;
	struct tacho_counters *own;    /* to see an heir's progress before it ends */
	struct tacho_count *last_seen; /* by event: what `own` had when the thread ended */
	struct reading *finals;	       /* by event, as the kernel reports them when it ends */
	size_t reports_due;	       /* one for each of its founder's descriptors */
	bool started_unseen;	       /* it had counted something before `own` was open */
};

struct thread_tally {
	struct tally tally;
	const struct stat_options *options;
	struct target target;
	struct tacho_counters *founders;
	size_t founder_count, width;
	struct heirs heirs;
	bool has_missed;
	pthread_mutex_t lock; /* for the rest */
	bool is_enabled, kernel_reports_totals;
	ARRAY(struct counted_thread) threads;
	struct map thread_by_tid; /* the index plus 1 */
	struct tacho_error *failure;
};

static struct counted_thread *find_thread(const struct thread_tally *tally, uint32_t tid)
{
	uint64_t number = map_get(&tally->thread_by_tid, tid).number;

	return number ? &tally->threads.items[number - 1] : NULL;
}

static bool is_known(const struct thread_tally *tally, int tid)
{
	return map_get(&tally->thread_by_tid, (uint32_t)tid).number;
}

static void set_name(struct counted_thread *thread, const char *name)
{
	snprintf(thread->row.name, sizeof(thread->row.name), "%s", name);
}

static void look_up_name(struct counted_thread *thread)
{
	scoped_buffer storage = { 0 };
	const char *name =
		sysfile_text(&storage, "", "/proc/%d/task/%d/comm", thread->row.id, thread->row.id);

	if (name)
		set_name(thread, name);
}
static struct counted_thread *add_thread(struct thread_tally *tally, int tid, size_t founder,
					 const char *name)
{
	struct counted_thread thread = { .row = { .id = tid, .cpus = 1 }, .founder = founder };
	set_name(&thread, name);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a missing row is no missing array */
	if (array_add(&tally->threads, thread) &&
	    map_put_number(&tally->thread_by_tid, (uint32_t)tid, tally->threads.count))
		return find_thread(tally, (uint32_t)tid);
	tally->failure = error_first(tally->failure, error_no_memory());
	return NULL;
}

/* If that fails, as when the thread has ended already, its row says that it is inexact. */
static void open_own(struct thread_tally *tally, struct counted_thread *thread)
{
	struct tacho_target target = { .size = sizeof(target),
				       .threads = &thread->row.id,
				       .thread_count = 1 };
	struct tacho_counters_options options = { sizeof(options),
						  TACHO_COUNTERS_SKIP_UNSUPPORTED };

	thread->started_unseen = tally->is_enabled;
	tacho_error_free(tacho_counters_open(&tally->options->columns->events, &target, &options,
					     &thread->own));
	if (thread->own && tally->is_enabled)
		tacho_error_free(tacho_counters_enable(thread->own));
}

/* Keeps what it counted and frees its descriptors, in case the kernel reports no total. */
static void retire(const struct thread_tally *tally, struct counted_thread *heir)
{
	scoped_memory struct tacho_count *counts = calloc(tally->width, sizeof(*counts));
	struct tacho_error *error =
		counts ? tacho_counters_read(heir->own, counts, tally->width) : error_no_memory();

	if (!error) {
		heir->last_seen = take(counts);
		tacho_counters_close(take(heir->own));
	}
	tacho_error_free(error);
}

static void add_heir(struct thread_tally *tally, const struct counted_thread *parent, int tid)
{
	struct counted_thread *heir = add_thread(tally, tid, parent->founder, parent->row.name);
	/* Without intervals, a command's threads have ended when they are read, unless they outlive
	 * it. */
	bool total_will_do = tally->kernel_reports_totals && !tally->options->interval &&
			     stat_counts_command(tally->options);

	if (heir && !total_will_do)
		open_own(tally, heir);
}

static void on_task(void *context, const struct tacho_record *record)
{
	struct thread_tally *tally = context;
	bool is_fork = record->type == PERF_RECORD_FORK, is_exit = record->type == PERF_RECORD_EXIT;

	pthread_mutex_lock(&tally->lock);
	struct counted_thread *known = find_thread(tally, is_fork   ? record->task.parent_tid
							  : is_exit ? record->task.tid
								    : record->comm.tid);

	if (known && is_fork)
		add_heir(tally, known, (int)record->task.tid);
	else if (known && !is_exit)
		set_name(known, record->comm.name);
	else if (known && known->own)
		retire(tally, known);
	pthread_mutex_unlock(&tally->lock);
}

static void on_count(void *context, const struct heir_count *count)
{
	struct thread_tally *tally = context;

	pthread_mutex_lock(&tally->lock);
	struct counted_thread *heir = find_thread(tally, (uint32_t)count->tid);

	tally->kernel_reports_totals = true;
	/* Its start was not heard of, or it took a founder's id in an exec. */
	if (map_get(&tally->thread_by_tid, (uint32_t)count->tid).number <= tally->founder_count)
		heir = add_thread(tally, count->tid, count->place, "[unknown]");
	if (heir && !heir->finals) {
		heir->finals = calloc(tally->width, sizeof(*heir->finals));
		heir->reports_due = tally->founders->set.descriptors.count / tally->founder_count;
	}
	if (heir && heir->finals) {
		struct reading *final = &heir->finals[count->event];

		reading_merge(final, count->reading, !final->enabled);
		heir->reports_due -= heir->reports_due != 0;
		if (!heir->reports_due)
			tacho_counters_close(take(heir->own));
	}
	pthread_mutex_unlock(&tally->lock);
}

static struct tacho_error *look_for_new_threads(struct thread_tally *tally)
{
	bool has_new;

	/* A process that has ended has none. */
	tacho_error_free(target_refresh(&tally->target, &has_new));
	for (size_t i = 0; has_new && i < tally->target.threads.count; i++) {
		int tid = tally->target.threads.items[i];
		struct counted_thread *thread =
			is_known(tally, tid) ? NULL : add_thread(tally, tid, NO_FOUNDER, "");

		if (thread) {
			look_up_name(thread);
			open_own(tally, thread);
		}
	}
	return take(tally->failure);
}

static struct tacho_error *enable(struct tally *base, bool enabled)
{
	struct thread_tally *tally = (struct thread_tally *)base;
	__auto_type change = enabled ? tacho_counters_enable : tacho_counters_disable;

	pthread_mutex_lock(&tally->lock);
	struct tacho_error *error = change(tally->founders);

	tally->is_enabled = enabled;
	array_each(thread, &tally->threads)
		error = error ?: thread->own ? change(thread->own) : NULL;
	pthread_mutex_unlock(&tally->lock);
	return error;
}

/* For a reading that was put together from several. */
static struct tacho_count settled(const struct event_set *set, size_t event, struct reading reading)
{
	reading_settle(&reading, event_set_may_miss_time(set, event));
	return count_from(reading, set->coverage[event].is_partial);
}

static struct tacho_error *read_heir(const struct thread_tally *tally,
				     const struct counted_thread *heir, struct stat_row *row,
				     struct stat_row *founder)
{
	const struct event_set *set = &tally->founders->set;
	bool is_final = heir->finals && !heir->reports_due,
	     was_watched = heir->own || heir->last_seen;

	row->is_inexact = !is_final && (heir->started_unseen || !was_watched);
	if (heir->own)
		TRY(tacho_counters_read(heir->own, row->counts, tally->width));
	else if (heir->last_seen)
		memcpy(row->counts, heir->last_seen, tally->width * sizeof(*row->counts));
	if (founder && !was_watched && !is_final)
		founder->is_inexact = true;
	for (size_t event = 0; event < tally->width; event++) {
		struct tacho_count *count = &row->counts[event];

		if (!set->coverage[event].is_open) {
			count->status = TACHO_COUNT_UNSUPPORTED;
			continue;
		}
		if (heir->finals && (is_final || !was_watched))
			*count = settled(set, event, heir->finals[event]);
		if (!founder)
			continue;
		struct tacho_count *sum = &founder->counts[event];
		struct reading rest = { minus(sum->raw, count->raw),
					minus(sum->enabled_ns, count->enabled_ns),
					minus(sum->running_ns, count->running_ns) };

		*sum = settled(set, event, rest);
	}
	return NULL;
}

static struct tacho_error *read_heirs(struct thread_tally *tally, struct stat_table *table)
{
	for (size_t i = 0; i < tally->threads.count; i++) {
		const struct counted_thread *thread = &tally->threads.items[i];

		if (i == table->rows.count && !stat_table_add(table, thread->row))
			return error_no_memory();
		struct stat_row *rows = table->rows.items;

		memcpy(rows[i].name, thread->row.name, sizeof(rows[i].name));
		if (i < tally->founder_count)
			rows[i].is_inexact = tally->has_missed;
		else
			TRY(read_heir(tally, thread, &rows[i],
				      thread->founder == NO_FOUNDER ? NULL
								    : &rows[thread->founder]));
	}
	return take(tally->failure);
}

static void warn_of_misses(struct thread_tally *tally)
{
	if (!tally->has_missed)
		notice(tally->options->notices, "threads came and went too fast to follow; some "
						"may be counted with the thread that started them");
	tally->has_missed = true;
}

static struct tacho_error *read_all(struct tally *base, struct stat_table *table)
{
	struct thread_tally *tally = (struct thread_tally *)base;

	for (size_t place = 0; place < tally->founder_count; place++) {
		if (place == table->rows.count &&
		    !stat_table_add(table,
				    (struct stat_row){
					    .id = tacho_counters_place(tally->founders, place).tid,
					    .cpus = 1 }))
			return error_no_memory();
		TRY(tacho_counters_read_place(tally->founders, place,
					      table->rows.items[place].counts, table->width));
	}
	if (!tally->heirs.sideband && tally->options->inherits)
		TRY(look_for_new_threads(tally));
	if (tally->heirs.sideband && !heirs_catch_up(&tally->heirs))
		warn_of_misses(tally);
	pthread_mutex_lock(&tally->lock);
	struct tacho_error *error = read_heirs(tally, table);

	pthread_mutex_unlock(&tally->lock);
	return error;
}

static void close_all(struct tally *base)
{
	struct thread_tally *tally = (struct thread_tally *)base;

	heirs_close(&tally->heirs);
	array_each(thread, &tally->threads) {
		tacho_counters_close(thread->own);
		free(thread->last_seen);
		free(thread->finals);
	}
	free(tally->threads.items);
	map_deinit(&tally->thread_by_tid);
	tacho_counters_close(tally->founders);
	target_deinit(&tally->target);
	tacho_error_free(tally->failure);
	free(tally);
}

/* Each has a ring too. Half of what is allowed is left for the rest. */
static bool can_afford_heirs(const struct thread_tally *tally)
{
	const struct target *target = &tally->target;
	size_t descriptors =
		target->threads.count * (tally->width + 1) * (cpus_count(&target->online) + 1);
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

	target->inherits = tally->options->inherits && can_afford_heirs(tally);
	target_make_mappable(target);
	TRY(events_copy(&tally->options->columns->events, &events));
	if (target->inherits)
		heirs_prepare(&events);
	TRY(counters_open_on(&events, target, true, &tally->founders));
	tally->tally.opened = tacho_counters_events(tally->founders);
	tally->founder_count = tacho_counters_place_count(tally->founders);
	tally->is_enabled = target->starts_at_exec;
	for (size_t place = 0; place < tally->founder_count; place++)
		add_thread(tally, tacho_counters_place(tally->founders, place).tid, place, "");
	/* A row that is never counted, so that every format shows that something may be missing. */
	if (tally->options->inherits && !target->inherits)
		add_thread(tally, 0, NO_FOUNDER, "[unseen]");
	return take(tally->failure);
}

static struct tacho_error *open_once(const struct stat_options *options,
				     const struct tacho_target *target, struct thread_tally *tally)
{
	*tally = (struct thread_tally){ .tally = { enable, read_all, close_all, NULL },
					.options = options,
					.width = options->columns->events.count,
					.lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(target_resolve("", target, &tally->target));
	if (options->cpus && !tally->target.threads.count)
		TRY(target_take_all_threads(&tally->target));
	TRY(open_founders(tally));
	if (!tally->target.inherits)
		return NULL;
	return heirs_start(&tally->heirs, &tally->founders->set, &tally->target,
			   (struct heirs_handler){ on_task, on_count, tally });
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
	pthread_mutex_lock(&tally->lock);
	for (size_t place = 0; place < tally->founder_count; place++)
		look_up_name(&tally->threads.items[place]);
	array_each(tid, &tally->target.threads)
		knows_all &= !has_new || is_known(tally, *tid) || is_ours(*tid);
	pthread_mutex_unlock(&tally->lock);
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
			       tally->founder_count);
		if (!knows_all && clock_ns(CLOCK_MONOTONIC) < deadline)
			continue;
		if (!knows_all)
			warn_of_misses(tally);
		return NULL;
	}
}
