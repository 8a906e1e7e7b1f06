/*
 * Samples go through in parcels, round a ring: the caller fills one, any thread unwinds it, and the
 * caller empties it. A caller that would wait unwinds too, so no other thread is needed.
 */
#include "input/raw_stacks.h"

#include "base/thread.h"
#include "unwind/callchain.h"
#include "unwind/sample.h"

/* Small enough to stay in the processor's cache. */
#define PARCEL_SIZE (128 * KIB)

enum {
	MOST_WORKERS = 7, /* more would wait for the caller */
	PARCELS_EACH = 6,
	MOST_IN_PARCEL = 256,
};

struct job {
	struct held_sample sample;
	struct tacho_record record;
	size_t record_at, attr_index, view_index, entries_at;
};

struct parcel {
	ARRAY(struct job) jobs;
	struct buffer records;
	ARRAY(struct view) views;
	struct buffer regions, entries;
	ARRAY(struct perf_event_attr) attrs;
	bool is_unwound;
};

struct worker {
	struct raw_stacks *stacks;
	struct walker walker; /* zeroed without an architecture */
	struct thread thread;
};

struct raw_stacks {
	struct parcel parcels[PARCELS_EACH * (1 + MOST_WORKERS)];
	struct worker workers[1 + MOST_WORKERS]; /* the first is the caller */
	size_t parcel_count, worker_count;
	size_t taken; /* of the oldest parcel's jobs */
	uint64_t emptied;
	pthread_mutex_t lock; /* for the rest, and is_unwound */
	pthread_cond_t has_work, has_result;
	uint64_t filled, claimed;
	bool is_ending;
};

/* Whether it has a stack of which its callchain tells nothing, or only where it was taken. */
static bool sample_has_raw_stack(const struct tacho_sample *sample,
				 const struct perf_event_attr *attr)
{
	return sample->user_registers.abi && sample->user_stack.data &&
	       (attr->precise_ip || !sample_has_user_callchain(sample));
}

static size_t mark_as_cut(const struct tacho_record *record, uint64_t *entries)
{
	size_t count = 0;

	entries[count++] = PERF_CONTEXT_USER;
	if (!record_in_kernel(record))
		entries[count++] = record->sample.ip;
	entries[count++] = CALLCHAIN_TRUNCATED;
	return count;
}

static void unwind_job(struct walker *walker, struct job *job, const struct perf_event_attr *attr,
		       struct buffer *entries)
{
	struct tacho_record *record = &job->record;
	size_t given = sample_kernel_entries(&record->sample), added;

	given = MIN(given, WALK_MOST_FRAMES);
	uint64_t *room = buffer_reserve(entries, (given + WALK_MOST_ENTRIES) * sizeof(*room));

	if (!room)
		return;
	if (given)
		memcpy(room, record->sample.callchain, given * sizeof(*room));
	if (walker->cache)
		walk_sample(walker, &job->sample.view->code, record, attr, false, room + given,
			    &added);
	else
		added = mark_as_cut(record, room + given);
	job->entries_at = entries->size;
	record->sample.callchain_length = given + added;
	entries->size += (given + added) * sizeof(*room);
}

/* Only now have the parcel's copies stopped moving. */
static void unwind_parcel(struct walker *walker, struct parcel *parcel)
{
	const struct code_region *regions = (const void *)parcel->regions.bytes;

	array_each(view, &parcel->views) {
		view->code.regions = regions;
		regions += view->code.count;
	}
	array_each(job, &parcel->jobs) {
		const struct perf_event_attr *attr = &parcel->attrs.items[job->attr_index];

		job->sample.view = &parcel->views.items[job->view_index];
		job->sample.record = &job->record;
		record_decode((const void *)(parcel->records.bytes + job->record_at), attr,
			      &job->record);
		if (sample_has_raw_stack(&job->record.sample, attr))
			unwind_job(walker, job, attr, &parcel->entries);
	}
	array_each(job, &parcel->jobs)
		if (job->entries_at != SIZE_MAX)
			job->record.sample.callchain =
				(const void *)(parcel->entries.bytes + job->entries_at);
}

static struct parcel *parcel_at(struct raw_stacks *stacks, uint64_t number)
{
	return &stacks->parcels[number % stacks->parcel_count];
}

/* Under the lock, which it gives up meanwhile. */
static void unwind_next_parcel(struct worker *worker)
{
	struct raw_stacks *stacks = worker->stacks;
	struct parcel *parcel = parcel_at(stacks, stacks->claimed++);

	pthread_mutex_unlock(&stacks->lock);
	unwind_parcel(&worker->walker, parcel);
	pthread_mutex_lock(&stacks->lock);
	parcel->is_unwound = true;
	pthread_cond_signal(&stacks->has_result);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct raw_stacks *stacks = worker->stacks;

	pthread_mutex_lock(&stacks->lock);
	while (!stacks->is_ending)
		if (stacks->claimed < stacks->filled)
			unwind_next_parcel(worker);
		else
			pthread_cond_wait(&stacks->has_work, &stacks->lock);
	pthread_mutex_unlock(&stacks->lock);
	return NULL;
}

struct tacho_error *raw_stacks_new(const struct arch *arch, struct raw_stacks **out)
{
	struct raw_stacks *stacks = *out = malloc(sizeof(*stacks));
	unsigned cpus = thread_usable_cpus();

	if (!stacks)
		return error_no_memory();
	*stacks = (struct raw_stacks){ .worker_count = arch ? MIN(cpus, 1U + MOST_WORKERS) : 1,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .has_work = PTHREAD_COND_INITIALIZER,
				       .has_result = PTHREAD_COND_INITIALIZER };
	stacks->parcel_count = PARCELS_EACH * stacks->worker_count;
	for (size_t i = 0; i < stacks->worker_count; i++) {
		struct worker *worker = &stacks->workers[i];

		worker->stacks = stacks;
		TRY(arch ? walker_init(&worker->walker, arch) : NULL);
		if (i)
			tacho_error_free(
				thread_start(&worker->thread, "tacho-unwind", work, worker));
	}
	return NULL;
}

void raw_stacks_free(struct raw_stacks *stacks)
{
	if (!stacks)
		return;
	pthread_mutex_lock(&stacks->lock);
	stacks->is_ending = true;
	pthread_cond_broadcast(&stacks->has_work);
	pthread_mutex_unlock(&stacks->lock);
	for (size_t i = 0; i < stacks->worker_count; i++) {
		thread_join(&stacks->workers[i].thread);
		walker_deinit(&stacks->workers[i].walker);
	}
	for (struct parcel *parcel = stacks->parcels;
	     parcel < stacks->parcels + stacks->parcel_count; parcel++) {
		free(parcel->jobs.items);
		free(parcel->views.items);
		free(parcel->attrs.items);
		buffer_deinit(&parcel->records);
		buffer_deinit(&parcel->regions);
		buffer_deinit(&parcel->entries);
	}
	free(stacks);
}

bool raw_stacks_has_room(const struct raw_stacks *stacks)
{
	return stacks->filled - stacks->emptied < stacks->parcel_count;
}

static void send_parcel(struct raw_stacks *stacks)
{
	pthread_mutex_lock(&stacks->lock);
	stacks->filled++;
	pthread_cond_signal(&stacks->has_work);
	pthread_mutex_unlock(&stacks->lock);
}

/* The index of its copy; SIZE_MAX when out of memory. */
static size_t keep_view(struct parcel *parcel, const struct view *view)
{
	for (size_t i = parcel->views.count; i--;)
		if (parcel->views.items[i].pid == view->pid &&
		    parcel->views.items[i].stamp == view->stamp)
			return i;
	buffer_add(&parcel->regions, view->code.regions,
		   view->code.count * sizeof(*view->code.regions));
	return !parcel->regions.failed && array_add(&parcel->views,
						    (struct view){ .code.count = view->code.count,
								   .stamp = view->stamp,
								   .pid = view->pid })
		       ? parcel->views.count - 1
		       : SIZE_MAX;
}

struct tacho_error *raw_stacks_add(struct raw_stacks *stacks, const struct held_sample *sample,
				   const struct perf_event_attr *attr)
{
	struct parcel *parcel = parcel_at(stacks, stacks->filled);
	const struct tacho_record *record = sample->record;
	bool has_attr = parcel->jobs.count &&
			parcel->jobs.items[parcel->jobs.count - 1].sample.event == sample->event;

	if (!has_attr && !array_add(&parcel->attrs, *attr))
		return error_no_memory();
	struct job job = { .sample = { .event = sample->event, .thread = sample->thread },
			   .record_at = parcel->records.size,
			   .attr_index = parcel->attrs.count - 1,
			   .view_index = keep_view(parcel, sample->view),
			   .entries_at = SIZE_MAX };

	buffer_add(&parcel->records, record->header, align_up(record->size, 8));
	if (job.view_index == SIZE_MAX || parcel->records.failed || !array_add(&parcel->jobs, job))
		return error_no_memory();
	if (parcel->records.size >= PARCEL_SIZE || parcel->jobs.count == MOST_IN_PARCEL)
		send_parcel(stacks);
	return NULL;
}

static void wait_until_unwound(struct raw_stacks *stacks, const struct parcel *parcel)
{
	pthread_mutex_lock(&stacks->lock);
	while (!parcel->is_unwound)
		if (stacks->claimed < stacks->filled)
			unwind_next_parcel(stacks->workers);
		else
			pthread_cond_wait(&stacks->has_result, &stacks->lock);
	pthread_mutex_unlock(&stacks->lock);
}

struct tacho_error *raw_stacks_take(struct raw_stacks *stacks, const struct held_sample **out)
{
	struct parcel *parcel = parcel_at(stacks, stacks->emptied);

	*out = NULL;
	if (!parcel->jobs.count)
		return NULL;
	if (stacks->emptied == stacks->filled)
		send_parcel(stacks);
	if (!stacks->taken)
		wait_until_unwound(stacks, parcel);
	TRY(buffer_error(&parcel->entries));
	*out = &parcel->jobs.items[stacks->taken++].sample;
	if (stacks->taken < parcel->jobs.count)
		return NULL;
	/* What it holds stays in place until the next sample is added. */
	parcel->jobs.count = parcel->views.count = parcel->attrs.count = 0;
	parcel->records.size = parcel->regions.size = parcel->entries.size = 0;
	parcel->is_unwound = false;
	stacks->taken = 0;
	stacks->emptied++;
	return NULL;
}
