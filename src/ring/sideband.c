/* The side-band thread. */
#include "ring/sideband.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/scoped.h"
#include "base/thread.h"
#include "ring/poll_set.h"
#include "ring/queue.h"

/* No program fills this much in a pause. */
#define ROOMY_RING (256 * KIB)

enum {
	PAUSE_MS = 1
};

struct sideband {
	struct sideband_handler handler;
	struct perf_event_attr layout;
	ARRAY(struct ring *) rings;
	struct poll_set polled; /* the doorbell first */
	int doorbell;
	struct record_queue queue;
	struct thread thread;
	sem_t started;
	struct tacho_error *failure;
	bool has_small_ring, pauses;
	atomic_bool stopping;
	atomic_bool busy; /* records have left the rings but are not handled yet */
	_Atomic uint64_t requested, served;
};

struct tacho_error *sideband_add_carrier(struct tacho_events *events)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = 1,
					.exclude_hv = 1 };

	return tacho_events_add_attr(events, "dummy:u", &attr);
}

void sideband_prepare(struct perf_event_attr *attr, uint64_t kinds)
{
	attr->sample_type =
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	attr->sample_id_all = attr->use_clockid = attr->watermark = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->wakeup_watermark = 1;
	attr->write_backward = attr->freq = 0;
	attr->sample_period = 0;
	attr->read_format = READ_FORMAT_LOST;
	if (kinds & (TACHO_WATCH_MMAP | TACHO_WATCH_MMAP_DATA))
		attr->mmap = attr->mmap2 = 1;
	/* Alone it brings no records, but a CPU-wide event needs it to get those of namespaces and
	 * cgroups. */
	attr->comm_exec = 1;
	attr->comm |= !!(kinds & TACHO_WATCH_COMM);
	attr->mmap_data |= !!(kinds & TACHO_WATCH_MMAP_DATA);
	attr->task |= !!(kinds & TACHO_WATCH_TASKS);
	attr->namespaces |= !!(kinds & TACHO_WATCH_NAMESPACES);
	attr->cgroup |= !!(kinds & TACHO_WATCH_CGROUPS);
	attr->ksymbol |= !!(kinds & TACHO_WATCH_KSYMBOLS);
	attr->bpf_event |= !!(kinds & TACHO_WATCH_BPF);
}

struct tacho_error *sideband_new(struct sideband_handler handler, struct sideband **out)
{
	struct sideband *sideband = *out = calloc(1, sizeof(*sideband));

	if (!sideband)
		return error_no_memory();
	sideband->handler = handler;
	sideband_prepare(&sideband->layout, 0);
	TRY(doorbell_open(&sideband->doorbell));
	return poll_set_add(&sideband->polled, sideband->doorbell);
}

void sideband_free(struct sideband *sideband)
{
	if (!sideband)
		return;
	tacho_error_free(sideband_stop(sideband));
	fd_release(&sideband->doorbell);
	record_queue_deinit(&sideband->queue);
	free(sideband->rings.items);
	poll_set_deinit(&sideband->polled);
	free(sideband);
}

struct tacho_error *sideband_watch(struct sideband *sideband, const struct event_set *set,
				   struct ring_set *rings)
{
	array_each(shared, rings) {
		if (!array_add(&sideband->rings, &shared->ring))
			return error_no_memory();
		sideband->has_small_ring |= shared->ring.size < ROOMY_RING;
		TRY(set ? NULL : poll_set_add(&sideband->polled, shared->fd));
	}
	if (!set)
		return NULL;
	/* Any of them may be the last of its ring's to hang up. */
	array_each(group, &set->groups)
		TRY(poll_set_add(&sideband->polled, group_descriptors(set, group)->fd));
	return NULL;
}

static void empty_rings(struct sideband *sideband)
{
	array_each(each, &sideband->rings) {
		struct ring *ring = *each;

		if (!ring_begin(ring))
			continue;
		for (const struct perf_event_header *header; (header = ring_next(ring));)
			if (!record_queue_push(&sideband->queue, header, header->size,
					       record_peek_time(header, &sideband->layout)))
				sideband->failure =
					error_first(sideband->failure, error_no_memory());
		ring_release(ring);
	}
}

/*
 * A record on one CPU may depend on an earlier one that reached another CPU's ring just after that
 * ring was read. So the rings are read twice, and only what is no later than the first reading is
 * handed on.
 */
static void handle_batch(struct sideband *sideband)
{
	uint64_t ticket = sideband->requested;
	const struct sideband_handler *handler = &sideband->handler;
	struct tacho_record record;

	sideband->busy = true;
	empty_rings(sideband);
	uint64_t horizon = sideband->queue.latest;
	bool had_records = !record_queue_is_empty(&sideband->queue);

	empty_rings(sideband);
	for (const struct perf_event_header *header;
	     (header = record_queue_pop(&sideband->queue, horizon));)
		if (record_decode(header, &sideband->layout, &record))
			handler->on_record(handler->context, &record);
	sideband->pauses = handler->on_batch_end && handler->on_batch_end(handler->context) &&
			   had_records && !sideband->has_small_ring;
	sideband->served = ticket;
	sideband->busy = !record_queue_is_empty(&sideband->queue);
}

/* Waking for each record costs more than handling it. Whoever waits for one rings the doorbell. */
static void let_records_gather(struct sideband *sideband)
{
	if (poll(&(struct pollfd){ sideband->doorbell, POLLIN, 0 }, 1, PAUSE_MS) > 0)
		doorbell_clear(sideband->doorbell);
}

static void wait_for_records(struct sideband *sideband)
{
	struct tacho_error *error = poll_set_wait(&sideband->polled, -1);

	/* It will fail again at once, so go on at a pace that does no harm. */
	if (error)
		usleep(10000);
	if (error || sideband->polled.fds.items[0].revents)
		doorbell_clear(sideband->doorbell);
	sideband->failure = error_first(sideband->failure, error);
}

static void *run(void *argument)
{
	struct sideband *sideband = argument;

	/* setns() refuses a thread that shares its root and working directory with another. */
	unshare(CLONE_FS);
	thread_prefer_low_latency();
	sem_post(&sideband->started);
	for (bool last = false; !last;) {
		if (!sideband->busy)
			(sideband->pauses ? let_records_gather : wait_for_records)(sideband);
		last = sideband->stopping;
		handle_batch(sideband);
	}
	if (sideband->busy)
		handle_batch(sideband);
	return NULL;
}

struct tacho_error *sideband_start(struct sideband *sideband)
{
	sem_init(&sideband->started, 0, 0);
	TRY(thread_start(&sideband->thread, "tacho-sideband", run, sideband));
	TEMP_FAILURE_RETRY(sem_wait(&sideband->started));
	return NULL;
}

struct tacho_error *sideband_stop(struct sideband *sideband)
{
	if (sideband->thread.running) {
		sideband->stopping = true;
		doorbell_ring(sideband->doorbell);
		thread_join(&sideband->thread);
	}
	return take(sideband->failure);
}

bool sideband_is_current(const struct sideband *sideband)
{
	/* The rings first: the thread says that it is busy before it empties them. */
	array_each(ring, &sideband->rings)
		if (!ring_is_empty(*ring))
			return false;
	return !sideband->busy;
}

uint64_t sideband_request(struct sideband *sideband)
{
	uint64_t ticket = ++sideband->requested;

	doorbell_ring(sideband->doorbell);
	return ticket;
}

bool sideband_has_served(const struct sideband *sideband, uint64_t ticket)
{
	return sideband->served >= ticket;
}
