/* What is done with each side-band record. */
#include "recorder/tracker.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "process/history.h"
#include "recorder/replay.h"
#include "recording/encode.h"

/* When the kernel takes the events from a program, that looks like an exit in the midst of exec. */
static struct tacho_error *watch_for_escape(struct tracker *tracker,
					    const struct tacho_record *record)
{
	struct escapes *escapes = &tracker->escapes;
	scoped_memory char *name = map_get(&tracker->starting, record->pid).pointer;

	map_remove(&tracker->starting, record->pid);
	if (name && record->type == PERF_RECORD_EXIT && !escapes->count++)
		snprintf(escapes->first_name, sizeof(escapes->first_name), "%s", name);
	if (record->type != PERF_RECORD_COMM || !(record->misc & PERF_RECORD_MISC_COMM_EXEC))
		return NULL;
	char *copy = strdup(record->comm.name);

	if (copy && map_put(&tracker->starting, record->pid, copy))
		return NULL;
	free(copy);
	return error_no_memory();
}

static void store(struct tracker *tracker, const struct tacho_record *record)
{
	encode_record(&tracker->parcel.records, record, &tracker->event->attr,
		      tracker->event->ids.items[0]);
	counts_cover(&tracker->parcel.counts, record->time);
}

/* The recording says what the code is, and not what the kernel took it for. */
static struct tacho_error *map_region(struct tracker *tracker, uint32_t pid,
				      struct code_region region, uint64_t time)
{
	struct tacho_record record = replay_region(pid, &region, time);

	store(tracker, &record);
	return process_table_map(tracker->processes, &record, region.code);
}

static struct tacho_error *map_copied(struct tracker *tracker, uint32_t pid, uint64_t time,
				      struct copied_code *code)
{
	struct binary *binary;

	if (!code->stretches.count)
		return NULL;
	TRY(binary_store_add_copied(&tracker->binaries, pid, time, code, &binary));
	array_each(stretch, &code->stretches)
		TRY(map_region(tracker, pid,
			       (struct code_region){ stretch->start, stretch->end,
						     stretch->file_offset, &binary->code },
			       time));
	return NULL;
}

/* Takes the part of a record from `start` to `end`, if there is any. */
static struct tacho_error *map_part(struct tracker *tracker, struct tacho_record record,
				    uint64_t start, uint64_t end, const struct binary *binary)
{
	if (start >= end)
		return NULL;
	record.mmap.file_offset += start - record.mmap.start;
	record.mmap.start = start;
	record.mmap.size = end - start;
	store(tracker, &record);
	return process_table_map(tracker->processes, &record, &binary->code);
}

static struct tacho_error *follow_mapping(struct tracker *tracker,
					  const struct tacho_record *record)
{
	const struct tacho_mmap *mmap = &record->mmap;
	scoped(copied_code_deinit) struct copied_code copied = { 0 };
	uint64_t start = mmap->start, end = start + MIN(mmap->size, ~start);
	struct binary *binary;

	TRY(binary_store_open(&tracker->binaries, record, &binary));
	const struct elf_image *elf = binary->code.elf;

	if (elf && elf->base)
		return map_region(tracker, mmap->pid,
				  (struct code_region){ start, end, mmap->file_offset - elf->base,
							&binary->code },
				  record->time);
	/* A copy of only an image's first segment looks like an ELF file too. */
	if (binary->jit || (elf && !elf->section_count && !elf_is_whole(elf))) {
		if (!copy_probe_mapping(
			    &tracker->probe, record,
			    history_has_file_in(tracker->processes, mmap->pid, start, end),
			    &copied))
			return error_no_memory();
		tracker->binaries.wants_watch |= tracker->probe.retries.count;
	}
	array_each(stretch, &copied.stretches) {
		TRY(map_part(tracker, *record, start, stretch->start, binary));
		start = stretch->end;
	}
	TRY(map_part(tracker, *record, start, end, binary));
	return map_copied(tracker, mmap->pid, record->time, &copied);
}

static struct tacho_error *follow_other(struct tracker *tracker, const struct tacho_record *record)
{
	store(tracker, record);
	if (record->type == PERF_RECORD_MMAP2)
		return NULL;
	if (record->type == PERF_RECORD_EXIT ? record->task.tid == record->task.pid
					     : record->type == PERF_RECORD_COMM &&
						       (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		copy_probe_forget(&tracker->probe, record->pid);
	TRY(process_table_follow(tracker->processes, record));
	return binary_store_follow(&tracker->binaries, tracker->processes, record);
}

static struct tacho_error *follow(void *context, const struct tacho_record *record)
{
	struct tracker *tracker = context;
	bool is_code =
		record->type == PERF_RECORD_MMAP2 && !(record->misc & PERF_RECORD_MISC_MMAP_DATA);

	TRY(watch_for_escape(tracker, record));
	return (is_code ? follow_mapping : follow_other)(tracker, record);
}

/*
 * What /proc says is a little ahead of the records. It is given the time of the last record, and
 * those still to come then lead to the same state.
 */
static struct tacho_error *adopt(struct tracker *tracker, int pid)
{
	return adopt_process(&tracker->adopter, pid, tracker->latest);
}

/*
 * A new thread has the name of its creator, which may have ended before /proc was read. The lack of
 * a name would then be handed down for ever.
 */
static struct tacho_error *follow_fork(struct tracker *tracker, const struct tacho_record *fork)
{
	const struct tacho_task *task = &fork->task;
	struct thread_life creator =
		history_living_thread(tracker->processes, task->parent_pid, task->parent_tid);

	if (*creator.name)
		return follow(tracker, fork);
	struct thread_life adopted =
		history_living_thread(tracker->processes, task->pid, task->tid);

	TRY(follow(tracker, fork));
	if (!*adopted.name)
		return adopt_thread(&tracker->adopter, (int)task->pid, (int)task->tid, fork->time);
	return follow(tracker,
		      &(struct tacho_record){ .type = PERF_RECORD_COMM,
					      .pid = task->pid,
					      .tid = task->tid,
					      .time = fork->time,
					      .comm = { task->pid, task->tid, adopted.name } });
}

static struct tacho_error *note_end(struct tracker *tracker, const struct tacho_record *exit)
{
	struct thread_life life =
		history_living_thread(tracker->processes, exit->task.pid, exit->task.tid);
	struct ended_thread ended = { exit->task.pid, exit->task.tid, exit->cpu,
				      .from = life.tid ? MIN(life.from, exit->time) : exit->time,
				      .until = exit->time };

	memcpy(ended.name, life.name, sizeof(ended.name));
	return array_add(&tracker->parcel.ended, ended) ? NULL : error_no_memory();
}

static struct tacho_error *follow_live(struct tracker *tracker, const struct tacho_record *record)
{
	tracker->latest = MAX(tracker->latest, record->time);
	if (record->type == PERF_RECORD_EXIT && tracker->notes_ends)
		TRY(note_end(tracker, record));
	if (tracker->notes_ends &&
	    !starters_follow(&tracker->starters, record, tracker->binaries.descriptor_limit))
		return error_no_memory();
	if (record->type != PERF_RECORD_FORK)
		return follow(tracker, record);
	TRY(follow_fork(tracker, record));
	return record->task.pid != record->task.parent_pid &&
			       record->time <= tracker->adopting_until
		       ? adopt(tracker, (int)record->task.pid)
		       : NULL;
}

static struct tacho_error *post(struct tracker *tracker)
{
	tracker->parcel.is_sideband = true;
	return outbox_post(tracker->outbox, &tracker->parcel);
}

/* Not for each record, since most forked children start another program at once. */
static struct tacho_error *end_batch(struct tracker *tracker)
{
	/* Without the thread, maps are read with each round, and more is left unnamed. */
	if (tracker->binaries.wants_watch)
		tacho_error_free(ticker_wake(&tracker->ticker));
	tracker->binaries.wants_watch = false;
	return post(tracker);
}

static struct tacho_error *probe_again(struct tracker *tracker)
{
	for (uint32_t pid;;) {
		scoped(copied_code_deinit) struct copied_code copied = { 0 };

		if (!copy_probe_again(&tracker->probe, &pid, &copied))
			return error_no_memory();
		if (!pid)
			return NULL;
		TRY(map_copied(tracker, pid, clock_ns(tracker->binaries.clock), &copied));
		TRY(post(tracker));
	}
}

static uint64_t on_tick(void *context)
{
	struct tracker *tracker = context;
	uint64_t pause = TICKER_NEVER;

	if (!tracker->failure)
		tracker->failure =
			probe_again(tracker) ?: binary_store_watch(&tracker->binaries, &pause);
	uint64_t until_probe = copy_probe_pause(&tracker->probe);

	return tracker->failure ? TICKER_NEVER : MIN(pause, until_probe);
}

static void on_record(void *context, const struct tacho_record *record)
{
	const uint64_t stored_types = BIT(PERF_RECORD_MMAP2) | BIT(PERF_RECORD_COMM) |
				      BIT(PERF_RECORD_FORK) | BIT(PERF_RECORD_EXIT);
	struct tracker *tracker = context;

	if (record->type == PERF_RECORD_LOST)
		tracker->lost += record->lost.count;
	if (tracker->failure || record->type >= 64 || !(stored_types & BIT(record->type)))
		return;
	pthread_mutex_lock(&tracker->lock);
	tracker->failure = follow_live(tracker, record);
	pthread_mutex_unlock(&tracker->lock);
}

/* Only a binary that is new must be opened at once, before it or its process is gone. */
static bool next_batch_may_wait(struct tracker *tracker)
{
	const uint64_t routine_after = 100;

	if (tracker->newest_binary != tracker->binaries.last_id)
		tracker->batches_since_newest = 0;
	tracker->newest_binary = tracker->binaries.last_id;
	return ++tracker->batches_since_newest > routine_after;
}

static bool on_batch_end(void *context)
{
	struct tracker *tracker = context;

	pthread_mutex_lock(&tracker->lock);
	if (!tracker->failure)
		tracker->failure = end_batch(tracker);
	bool may_wait = next_batch_may_wait(tracker);

	pthread_mutex_unlock(&tracker->lock);
	return may_wait;
}

struct sideband_handler tracker_handler(struct tracker *tracker)
{
	return (struct sideband_handler){ on_record, on_batch_end, tracker };
}

struct tacho_error *tracker_adopt(struct tracker *tracker, const struct thread_ids *processes)
{
	struct tacho_error *error = NULL;

	array_each(pid, processes) {
		pthread_mutex_lock(&tracker->lock);
		error = error ?: adopt(tracker, *pid);
		pthread_mutex_unlock(&tracker->lock);
		/* The lock is not fair, and the side-band's rings must not wait long. */
		sched_yield();
	}
	pthread_mutex_lock(&tracker->lock);
	tracker->adopting_until = MIN(tracker->adopting_until, clock_ns(tracker->binaries.clock));
	tracker->unreadable = tracker->adopter.unreadable;
	error = error ?: end_batch(tracker);
	pthread_mutex_unlock(&tracker->lock);
	return error;
}

struct escapes tracker_escapes(struct tracker *tracker)
{
	pthread_mutex_lock(&tracker->lock);
	struct escapes escapes = tracker->escapes;

	pthread_mutex_unlock(&tracker->lock);
	return escapes;
}

struct usage {
	struct map ids;
	bool failed;
};

static void note_use(void *context, __attribute__((unused)) uint32_t pid,
		     const struct mapping *mapping)
{
	struct usage *usage = context;

	usage->failed |= !map_put_number(&usage->ids, mapping->region.code->id, 1);
}

struct tacho_error *tracker_sweep(struct tracker *tracker, void (*on_free)(void *, struct binary *),
				  void *context)
{
	struct usage usage = { 0 };

	pthread_mutex_lock(&tracker->lock);
	if (binary_store_wants_sweep(&tracker->binaries)) {
		history_visit(tracker->processes, (struct history_visitor){ .on_mapping = note_use,
									    .context = &usage });
		if (!usage.failed)
			binary_store_sweep(&tracker->binaries, &usage.ids, on_free, context);
	}
	pthread_mutex_unlock(&tracker->lock);
	map_deinit(&usage.ids);
	return usage.failed ? error_no_memory() : NULL;
}

/* However many binaries there are, the next file must open, with a part for each reader. */
static int descriptors_for_binaries(void)
{
	long spared = 20 + 4 * sysconf(_SC_NPROCESSORS_ONLN);

	return (int)MIN(MAX(sysconf(_SC_OPEN_MAX) - spared, 1), INT32_MAX);
}

void tracker_init(struct tracker *tracker, const struct record_options *options,
		  struct process_table *processes, struct outbox *outbox, uint64_t start)
{
	*tracker = (struct tracker){
		.processes = processes,
		.outbox = outbox,
		.binaries = { .descriptor_limit = descriptors_for_binaries(),
			      .clock = options->clock },
		.probe.clock = options->clock,
		.adopter = { .on_record = follow,
			     .context = tracker,
			     .wants_data_mappings = records_data_mappings(options) },
		.latest = start,
		.adopting_until = records_command(options) ? 0 : FOREVER,
	};
	pthread_mutex_init(&tracker->lock, NULL);
	ticker_init(&tracker->ticker, &tracker->lock, on_tick, tracker);
}

void tracker_stop(struct tracker *tracker)
{
	ticker_deinit(&tracker->ticker);
}

void tracker_deinit(struct tracker *tracker)
{
	tracker_stop(tracker);
	copy_probe_deinit(&tracker->probe);
	starters_deinit(&tracker->starters);
	binary_store_deinit(&tracker->binaries);
	parcel_deinit(&tracker->parcel);
	adopter_deinit(&tracker->adopter);
	map_deinit_owning(&tracker->starting);
	tacho_error_free(tracker->failure);
	pthread_mutex_destroy(&tracker->lock);
}
