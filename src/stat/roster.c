/* The threads that are counted one by one: who descends from whom, and what each has counted. */
#include "stat/roster.h"

#include <stdio.h>

#include "base/scoped.h"
#include "count/scale.h"
#include "system/sysfile.h"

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

void roster_deinit(struct roster *roster)
{
	array_each(thread, &roster->threads) {
		tacho_counters_close(thread->own);
		free(thread->last_seen);
		free(thread->finals);
	}
	free(roster->threads.items);
	map_deinit(&roster->thread_by_tid);
	tacho_counters_close(roster->founders);
	tacho_error_free(roster->failure);
}

static struct counted_thread *find_thread(const struct roster *roster, uint32_t tid)
{
	uint64_t number = map_get(&roster->thread_by_tid, tid).number;

	return number ? &roster->threads.items[number - 1] : NULL;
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

static struct counted_thread *add_thread(struct roster *roster, int tid, size_t founder,
					 const char *name)
{
	struct counted_thread thread = { .row = { .id = tid, .cpus = 1 }, .founder = founder };
	set_name(&thread, name);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a missing row is no missing array */
	if (array_add(&roster->threads, thread) &&
	    map_put_number(&roster->thread_by_tid, (uint32_t)tid, roster->threads.count))
		return find_thread(roster, (uint32_t)tid);
	roster->failure = error_first(roster->failure, error_no_memory());
	return NULL;
}

/* If that fails, as when the thread has ended already, its row says that it is inexact. */
static void open_own(struct roster *roster, struct counted_thread *thread)
{
	struct tacho_target target = { .size = sizeof(target),
				       .threads = &thread->row.id,
				       .thread_count = 1 };
	struct tacho_counters_options options = { sizeof(options),
						  TACHO_COUNTERS_SKIP_UNSUPPORTED };

	thread->started_unseen = roster->is_enabled;
	tacho_error_free(tacho_counters_open(&roster->options->columns->events, &target, &options,
					     &thread->own));
	if (thread->own && roster->is_enabled)
		tacho_error_free(tacho_counters_enable(thread->own));
}

/* Keeps what it counted and frees its descriptors, in case the kernel reports no total. */
static void retire(const struct roster *roster, struct counted_thread *heir)
{
	scoped_memory struct tacho_count *counts = calloc(roster->width, sizeof(*counts));
	struct tacho_error *error =
		counts ? tacho_counters_read(heir->own, counts, roster->width) : error_no_memory();

	if (!error) {
		heir->last_seen = take(counts);
		tacho_counters_close(take(heir->own));
	}
	tacho_error_free(error);
}

static void add_heir(struct roster *roster, const struct counted_thread *parent, int tid)
{
	struct counted_thread *heir = add_thread(roster, tid, parent->founder, parent->row.name);
	/* Without intervals, a command's threads have ended when they are read, unless they outlive
	 * it. */
	bool total_will_do = roster->kernel_reports_totals && !roster->options->interval &&
			     stat_counts_command(roster->options);

	if (heir && !total_will_do)
		open_own(roster, heir);
}

void roster_on_task(void *context, const struct tacho_record *record)
{
	struct roster *roster = context;
	bool is_fork = record->type == PERF_RECORD_FORK, is_exit = record->type == PERF_RECORD_EXIT;

	pthread_mutex_lock(&roster->lock);
	struct counted_thread *known = find_thread(roster, is_fork   ? record->task.parent_tid
							   : is_exit ? record->task.tid
								     : record->comm.tid);

	if (known && is_fork)
		add_heir(roster, known, (int)record->task.tid);
	else if (known && !is_exit)
		set_name(known, record->comm.name);
	else if (known && known->own)
		retire(roster, known);
	pthread_mutex_unlock(&roster->lock);
}

void roster_on_count(void *context, const struct heir_count *count)
{
	struct roster *roster = context;

	pthread_mutex_lock(&roster->lock);
	struct counted_thread *heir = find_thread(roster, (uint32_t)count->tid);

	roster->kernel_reports_totals = true;
	/* Its start was not heard of, or it took a founder's id in an exec. */
	if (map_get(&roster->thread_by_tid, (uint32_t)count->tid).number <= roster->founder_count)
		heir = add_thread(roster, count->tid, count->place, "[unknown]");
	if (heir && !heir->finals) {
		heir->finals = calloc(roster->width, sizeof(*heir->finals));
		heir->reports_due = roster->founders->set.descriptors.count / roster->founder_count;
	}
	if (heir && heir->finals) {
		struct reading *final = &heir->finals[count->event];

		reading_merge(final, count->reading, !final->enabled);
		heir->reports_due -= heir->reports_due != 0;
		if (!heir->reports_due)
			tacho_counters_close(take(heir->own));
	}
	pthread_mutex_unlock(&roster->lock);
}

struct tacho_error *roster_add_founders(struct roster *roster, bool misses_threads)
{
	roster->founder_count = tacho_counters_place_count(roster->founders);
	for (size_t place = 0; place < roster->founder_count; place++)
		add_thread(roster, tacho_counters_place(roster->founders, place).tid, place, "");
	/* A row that is never counted, so that every format shows that something may be missing. */
	if (misses_threads)
		add_thread(roster, 0, NO_FOUNDER, "[unseen]");
	return take(roster->failure);
}

struct tacho_error *roster_add_found(struct roster *roster, const struct target *target)
{
	array_each(tid, &target->threads) {
		struct counted_thread *thread =
			roster_has(roster, *tid) ? NULL : add_thread(roster, *tid, NO_FOUNDER, "");

		if (thread) {
			look_up_name(thread);
			open_own(roster, thread);
		}
	}
	return take(roster->failure);
}

void roster_name_founders(struct roster *roster)
{
	pthread_mutex_lock(&roster->lock);
	for (size_t place = 0; place < roster->founder_count; place++)
		look_up_name(&roster->threads.items[place]);
	pthread_mutex_unlock(&roster->lock);
}

bool roster_has(struct roster *roster, int tid)
{
	pthread_mutex_lock(&roster->lock);
	bool is_known = map_get(&roster->thread_by_tid, (uint32_t)tid).number;

	pthread_mutex_unlock(&roster->lock);
	return is_known;
}

struct tacho_error *roster_enable(struct roster *roster, bool enabled)
{
	__auto_type change = enabled ? tacho_counters_enable : tacho_counters_disable;

	pthread_mutex_lock(&roster->lock);
	struct tacho_error *error = change(roster->founders);

	roster->is_enabled = enabled;
	array_each(thread, &roster->threads)
		error = error ?: thread->own ? change(thread->own) : NULL;
	pthread_mutex_unlock(&roster->lock);
	return error;
}

/* For a reading that was put together from several. */
static struct tacho_count settled(const struct event_set *set, size_t event, struct reading reading)
{
	reading_settle(&reading, event_set_may_miss_time(set, event));
	return count_from(reading, set->coverage[event].is_partial);
}

static struct tacho_error *read_heir(const struct roster *roster, const struct counted_thread *heir,
				     struct stat_row *row, struct stat_row *founder)
{
	const struct event_set *set = &roster->founders->set;
	bool is_final = heir->finals && !heir->reports_due,
	     was_watched = heir->own || heir->last_seen;

	row->is_inexact = !is_final && (heir->started_unseen || !was_watched);
	if (heir->own)
		TRY(tacho_counters_read(heir->own, row->counts, roster->width));
	else if (heir->last_seen)
		memcpy(row->counts, heir->last_seen, roster->width * sizeof(*row->counts));
	if (founder && !was_watched && !is_final)
		founder->is_inexact = true;
	for (size_t event = 0; event < roster->width; event++) {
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

static struct tacho_error *read_heirs(struct roster *roster, bool has_missed,
				      struct stat_table *table)
{
	for (size_t i = 0; i < roster->threads.count; i++) {
		const struct counted_thread *thread = &roster->threads.items[i];

		if (i == table->rows.count && !stat_table_add(table, thread->row))
			return error_no_memory();
		struct stat_row *rows = table->rows.items;

		memcpy(rows[i].name, thread->row.name, sizeof(rows[i].name));
		if (i < roster->founder_count)
			rows[i].is_inexact = has_missed;
		else
			TRY(read_heir(roster, thread, &rows[i],
				      thread->founder == NO_FOUNDER ? NULL
								    : &rows[thread->founder]));
	}
	return take(roster->failure);
}

struct tacho_error *roster_read_heirs(struct roster *roster, bool has_missed,
				      struct stat_table *table)
{
	pthread_mutex_lock(&roster->lock);
	struct tacho_error *error = read_heirs(roster, has_missed, table);

	pthread_mutex_unlock(&roster->lock);
	return error;
}
