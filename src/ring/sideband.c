/* The side-band thread. */
#include "ring/sideband.h"

#include <poll.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/scoped.h"
#include "base/thread.h"
#include "ring/queue.h"

struct sideband {
	struct sideband_handler handler;
	struct perf_event_attr layout;
	ARRAY(struct ring *) rings;
	ARRAY(struct pollfd) polled; /* the doorbell, then one for each ring */
	int doorbell;
	struct record_queue queue;
	struct thread thread;
	struct tacho_error *failure;
	atomic_bool stopping;
	atomic_bool busy; /* records have left the rings but are not handled yet */
	_Atomic uint64_t requested, served;
};

void sideband_prepare(struct perf_event_attr *attr)
{
	attr->sample_type =
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	attr->sample_id_all = 1;
	attr->watermark = 1;
	attr->wakeup_watermark = 1;
}

static struct tacho_error *add_polled(struct sideband *sideband, int fd)
{
	return array_add(&sideband->polled, (struct pollfd){ .fd = fd, .events = POLLIN })
		       ? NULL
		       : error_no_memory();
}

struct tacho_error *sideband_new(struct sideband_handler handler, struct sideband **out)
{
	struct sideband *sideband = *out = calloc(1, sizeof(*sideband));

	if (!sideband)
		return error_no_memory();
	sideband->handler = handler;
	sideband_prepare(&sideband->layout);
	TRY(doorbell_open(&sideband->doorbell));
	return add_polled(sideband, sideband->doorbell);
}

void sideband_free(struct sideband *sideband)
{
	if (!sideband)
		return;
	tacho_error_free(sideband_stop(sideband));
	fd_release(&sideband->doorbell);
	record_queue_deinit(&sideband->queue);
	free(sideband->rings.items);
	free(sideband->polled.items);
	free(sideband);
}

struct tacho_error *sideband_watch(struct sideband *sideband, int fd, struct ring *ring)
{
	return array_add(&sideband->rings, ring) ? add_polled(sideband, fd) : error_no_memory();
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

	empty_rings(sideband);
	for (const struct perf_event_header *header;
	     (header = record_queue_pop(&sideband->queue, horizon));)
		if (record_decode(header, &sideband->layout, &record))
			handler->on_record(handler->context, &record);
	if (handler->on_batch_end)
		handler->on_batch_end(handler->context);
	sideband->served = ticket;
	sideband->busy = !record_queue_is_empty(&sideband->queue);
}

static void wait_for_records(struct sideband *sideband)
{
	if (poll(sideband->polled.items, sideband->polled.count, -1) <= 0)
		return;
	if (sideband->polled.items[0].revents)
		doorbell_clear(sideband->doorbell);
	/* A descriptor whose tasks are gone stays hung up, and would wake us for ever. */
	array_each(polled, &sideband->polled)
		if (polled->revents & (POLLHUP | POLLERR | POLLNVAL))
			polled->fd = -1;
}

static void *run(void *argument)
{
	struct sideband *sideband = argument;

	/* setns() refuses a thread that shares its root and working directory with another. */
	unshare(CLONE_FS);
	thread_prefer_low_latency();
	for (bool last = false; !last;) {
		if (!sideband->busy)
			wait_for_records(sideband);
		last = sideband->stopping;
		handle_batch(sideband);
	}
	if (sideband->busy)
		handle_batch(sideband);
	return NULL;
}

struct tacho_error *sideband_start(struct sideband *sideband)
{
	return thread_start(&sideband->thread, "tacho-sideband", run, sideband);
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
