/* The address spaces of all processes through time. */
#include "process/table.h"

#include <stdio.h>

void process_table_init(struct process_table *table)
{
	pthread_mutexattr_t attributes;

	*table = (struct process_table){ 0 };
	/* A real-time reader may wait for this lock, and must not starve its holder. */
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	if (pthread_mutex_init(&table->lock, &attributes))
		pthread_mutex_init(&table->lock, NULL);
	pthread_mutexattr_destroy(&attributes);
}

static void process_free(struct process *process)
{
	if (!process)
		return;
	free(process->mappings.items);
	free(process->threads.items);
	free(process);
}

void process_table_deinit(struct process_table *table)
{
	map_each(slot, &table->processes)
		process_free(slot->value.pointer);
	map_deinit(&table->processes);
	free(table->with_past.items);
	pthread_mutex_destroy(&table->lock);
}

/* What ended at FOREVER would live on beside its successors, and multiply. */
static uint64_t time_of(const struct tacho_record *record)
{
	return MIN(record->time, FOREVER - 1);
}

static bool begin_thread(struct process *process, uint32_t tid, const char *name, uint64_t time)
{
	struct thread_life life = { .tid = tid, .from = time, .until = FOREVER };

	snprintf(life.name, sizeof(life.name), "%s", name);
	process->ends_at = FOREVER;
	return array_add(&process->threads, life);
}

/* From the back, where the short-lived ones are. */
struct thread_life *living_thread(const struct process *process, uint32_t tid)
{
	for (size_t i = process ? process->threads.count : 0; i--;)
		if (process->threads.items[i].tid == tid &&
		    process->threads.items[i].until == FOREVER)
			return &process->threads.items[i];
	return NULL;
}

static struct process *find_or_add(struct process_table *table, uint32_t pid)
{
	struct process *process = map_get(&table->processes, pid).pointer;

	if (process)
		return process;
	process = calloc(1, sizeof(*process));
	if (process && begin_thread(process, pid, "", 0) &&
	    map_put(&table->processes, pid, process))
		return process;
	process_free(process);
	return NULL;
}

static uint64_t announce_change(struct process_table *table, uint32_t pid)
{
	*process_generation(table, pid) = ++table->changes;
	return table->changes;
}

static bool begin_mapping(struct process *process, struct code_region region, uint64_t time)
{
	return array_add(&process->mappings, (struct mapping){ region, time, FOREVER });
}

static bool note_past(struct process_table *table, struct process *process, uint32_t pid)
{
	if (!process->has_past)
		process->has_past = array_add(&table->with_past, pid);
	return process->has_past;
}

/* Ends what is mapped in [start, end). The parts of a mapping outside that range live on. */
static bool unmap(struct process_table *table, uint32_t pid, uint64_t start, uint64_t end,
		  uint64_t time)
{
	struct process *process = find_or_add(table, pid);
	bool ok = process;

	for (size_t i = 0, count = ok ? process->mappings.count : 0; ok && i < count; i++) {
		struct mapping *old = &process->mappings.items[i];
		struct code_region below = old->region, above = old->region;

		if (old->until != FOREVER || below.end <= start || below.start >= end)
			continue;
		old->until = time;
		below.end = start;
		above.file_offset = region_file_offset(&above, end);
		above.start = end;
		ok = note_past(table, process, pid) &&
		     (below.start >= below.end || begin_mapping(process, below, time)) &&
		     (above.start >= above.end || begin_mapping(process, above, time));
	}
	if (process)
		process->version = announce_change(table, pid);
	return ok;
}

/* A JIT compiler reports the same memory again each time it changes its protection. */
static bool is_mapped_already(const struct process *process, const struct code_region *region)
{
	array_each(old, &process->mappings)
		if (old->until == FOREVER && old->region.code == region->code &&
		    old->region.start <= region->start && old->region.end >= region->end &&
		    region_file_offset(&old->region, region->start) == region->file_offset)
			return true;
	return false;
}

struct tacho_error *process_table_map(struct process_table *table,
				      const struct tacho_record *record, const struct code *code)
{
	const struct tacho_mmap *mmap = &record->mmap;
	struct code_region region = { mmap->start, mmap->start + MIN(mmap->size, ~mmap->start),
				      mmap->file_offset, code };

	if (code->is_generated || mmap->pid == KERNEL_PID)
		region.file_offset = region.start;
	pthread_mutex_lock(&table->lock);
	struct process *process = find_or_add(table, mmap->pid);
	bool ok = process && (region.start == region.end || is_mapped_already(process, &region) ||
			      (unmap(table, mmap->pid, region.start, region.end, time_of(record)) &&
			       begin_mapping(process, region, time_of(record))));

	pthread_mutex_unlock(&table->lock);
	return ok ? NULL : error_no_memory();
}

/* For a new process, which may have the pid of an old one, or a new program. */
static struct process *start_afresh(struct process_table *table, uint32_t pid, uint64_t time)
{
	struct process *process =
		unmap(table, pid, 0, UINT64_MAX, time) ? find_or_add(table, pid) : NULL;

	if (!process || !note_past(table, process, pid))
		return NULL;
	array_each(life, &process->threads)
		life->until = MIN(life->until, time);
	return process;
}

static bool name_thread(struct process_table *table, uint32_t pid, uint32_t tid, const char *name,
			uint64_t time)
{
	struct process *process = find_or_add(table, pid);
	struct thread_life *old = living_thread(process, tid);

	if (old)
		old->until = time;
	return process && (!old || note_past(table, process, pid)) &&
	       begin_thread(process, tid, name, time);
}

static bool copy_mappings(const struct process *parent, struct process *child, uint64_t time)
{
	array_each(mapping, &parent->mappings)
		if (mapping->until == FOREVER && !begin_mapping(child, mapping->region, time))
			return false;
	return true;
}

static bool follow_fork(struct process_table *table, const struct tacho_record *record)
{
	const struct tacho_task *task = &record->task;
	const struct process *parent = map_get(&table->processes, task->parent_pid).pointer;
	const struct thread_life *living = living_thread(parent, task->parent_tid);
	struct thread_life creator = living ? *living : (struct thread_life){ 0 };

	if (task->pid != task->parent_pid) {
		struct process *child = start_afresh(table, task->pid, time_of(record));
		/* That flag marks a process that was already running, whose own mappings follow. */
		bool inherits = parent && !(record->misc & PERF_RECORD_MISC_FORK_EXEC);

		if (!child || (inherits && !copy_mappings(parent, child, time_of(record))))
			return false;
	}
	return name_thread(table, task->pid, task->tid, creator.name, time_of(record));
}

static bool follow_comm(struct process_table *table, const struct tacho_record *record)
{
	const struct tacho_comm *comm = &record->comm;

	if ((record->misc & PERF_RECORD_MISC_COMM_EXEC) &&
	    !start_afresh(table, comm->pid, time_of(record)))
		return false;
	return name_thread(table, comm->pid, comm->tid, comm->name, time_of(record));
}

static bool has_living_thread(const struct process *process)
{
	array_each(life, &process->threads)
		if (life->until == FOREVER)
			return true;
	return false;
}

static bool follow_exit(struct process_table *table, const struct tacho_record *record)
{
	/* A CPU-wide event can still sample a process while the kernel takes it apart. */
	const uint64_t grace = 1000000000;
	uint32_t pid = record->task.pid;
	struct process *process = map_get(&table->processes, pid).pointer;
	struct thread_life *life = living_thread(process, record->task.tid);

	if (!life)
		return true;
	life->until = time_of(record);
	if (!has_living_thread(process))
		process->ends_at = time_of(record) + grace;
	return note_past(table, process, pid);
}

struct tacho_error *process_table_follow(struct process_table *table,
					 const struct tacho_record *record)
{
	bool ok = true;

	pthread_mutex_lock(&table->lock);
	if (record->type == PERF_RECORD_FORK)
		ok = follow_fork(table, record);
	else if (record->type == PERF_RECORD_EXIT)
		ok = follow_exit(table, record);
	else if (record->type == PERF_RECORD_COMM)
		ok = follow_comm(table, record);
	pthread_mutex_unlock(&table->lock);
	return ok ? NULL : error_no_memory();
}

/* Removes the items that had ended by `time`, and gives whether any that are left have ended. */
#define forget_ended(array, time)                                  \
	({                                                         \
		size_t kept_ = 0;                                  \
		bool has_past_ = false;                            \
		array_each(item_, array) {                         \
			bool has_ended_ = item_->until != FOREVER; \
			if (has_ended_ && item_->until <= (time))  \
				continue;                          \
			has_past_ |= has_ended_;                   \
			(array)->items[kept_++] = *item_;          \
		}                                                  \
		(array)->count = kept_;                            \
		has_past_;                                         \
	})

/* Gives whether the process still has something to forget later. */
static bool forget_in(struct process_table *table, uint32_t pid, uint64_t time)
{
	struct process *process = map_get(&table->processes, pid).pointer;

	if (process->ends_at != FOREVER && process->ends_at <= time) {
		map_remove(&table->processes, pid);
		announce_change(table, pid);
		process_free(process);
		return false;
	}
	process->has_past = process->ends_at != FOREVER;
	process->has_past |= forget_ended(&process->mappings, time);
	process->has_past |= forget_ended(&process->threads, time);
	return process->has_past;
}

void process_table_forget(struct process_table *table, uint64_t time)
{
	size_t kept = 0;

	pthread_mutex_lock(&table->lock);
	array_each(pid, &table->with_past)
		if (forget_in(table, *pid, time))
			table->with_past.items[kept++] = *pid;
	table->with_past.count = kept;
	pthread_mutex_unlock(&table->lock);
}
