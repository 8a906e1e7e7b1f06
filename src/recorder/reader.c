/* A thread that empties sample rings. */
#include "recorder/reader.h"

#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>

#include "base/scoped.h"
#include "recording/encode.h"
#include "ring/poll_set.h"

#define LARGEST_BACKLOG (128 * MIB)
/* So much of the backlog is unwound between two looks at the ring. */
#define BACKLOG_SLICE (256 * KIB)

/* Records that wait for the side-band thread. Positions count from the start of the recording. */
struct backlog {
	struct buffer records;
	uint64_t first;	      /* the position of the buffer's start */
	uint64_t done, ready; /* up to here they are converted, and may be */
	uint64_t ticket, ready_with_ticket;
};

struct reader {
	struct reader_setup setup;
	struct thread thread;
	sem_t started;
	int doorbell;
	ARRAY(struct ring *) rings;
	struct poll_set polled; /* the doorbell first */
	struct backlog backlog;
	uint64_t flush_seen, flush_position;
	uint64_t piece;
	struct outlet *outlet;
	struct outlet *next_outlet; /* the main thread's until it asks for a switch */
	struct reader_totals totals;
	struct tacho_error *failure;
	_Atomic uint64_t flush_asked, flush_done, switching_flush;
	atomic_bool is_holding; /* records that have left the rings but are not in the outbox */
	atomic_bool is_stopping, has_failed;
	struct converter converter;
};

static uint64_t backlog_end(const struct backlog *backlog)
{
	return backlog->first + backlog->records.size;
}

/* Posts all but the records, whose buffer it keeps. Half a write needs its names too. */
static struct tacho_error *write_and_post(struct reader *reader, struct parcel *parcel)
{
	struct outbox *outbox = reader->setup.outbox;
	struct buffer records = parcel->records;
	size_t stored;
	struct tacho_error *error = outlet_write(reader->outlet, &records, &stored);

	reader->totals.stored_size += stored;
	outbox_count_stored(outbox, stored);
	parcel->records = (struct buffer){ 0 };
	error = error_first(error, outbox_post(outbox, parcel));
	records.size = 0;
	parcel->records = records;
	return error;
}

static struct tacho_error *hand_on(struct reader *reader)
{
	struct packer *packer = &reader->converter.packer;
	struct parcel *parcel = &packer->parcel;

	if (outbox_is_at_limit(reader->setup.outbox))
		parcel_deinit(parcel);
	if (reader->setup.parcels_stand_alone)
		packer_forget(packer);
	reader->totals.samples += parcel->counts.samples;
	reader->totals.plain_size += parcel->records.size;
	parcel->reader = reader->setup.number;
	parcel->piece = reader->piece;
	return reader->outlet ? write_and_post(reader, parcel)
			      : outbox_post(reader->setup.outbox, parcel);
}

static struct tacho_error *convert(struct reader *reader, const struct perf_event_header *header)
{
	struct converter *converter = &reader->converter;
	struct parcel *parcel = &converter->packer.parcel;

	TRY(converter_add(converter, header));
	if (converter->saw_trigger) {
		converter->saw_trigger = false;
		if (!atomic_exchange(&reader->setup.outbox->is_triggered, true))
			doorbell_ring(reader->setup.outbox->doorbell);
	}
	if (parcel_size(parcel) < reader->setup.parcel_size)
		return NULL;
	/* The next is likely to be as full, and growing to that step by step would copy it. */
	size_t expected = parcel->records.size + parcel->records.size / 16;

	TRY(hand_on(reader));
	buffer_reserve(&parcel->records, expected);
	return NULL;
}

static struct tacho_error *put_aside(struct reader *reader, const struct perf_event_header *header)
{
	const struct perf_event_attr *attr =
		&capture_origin_of(reader->setup.capture, header)->attr;
	struct buffer *records = &reader->backlog.records;
	struct tacho_record record;

	if (header->type == PERF_RECORD_SAMPLE && (attr->sample_type & PERF_SAMPLE_STACK_USER) &&
	    record_decode(header, attr, &record))
		encode_sample(records, &record, attr, record.id);
	else
		buffer_add(records, header, header->size);
	return buffer_error(records);
}

static struct tacho_error *work_off_backlog(struct reader *reader, bool sideband_is_past)
{
	struct backlog *backlog = &reader->backlog;

	if (sideband_is_past) {
		backlog->ready = backlog_end(backlog);
		backlog->ticket = 0;
	} else if (backlog->ticket &&
		   sideband_has_served(reader->setup.sideband, backlog->ticket)) {
		backlog->ready = backlog->ready_with_ticket;
		backlog->ticket = 0;
	}
	if (!backlog->ticket && backlog->ready < backlog_end(backlog)) {
		backlog->ready_with_ticket = backlog_end(backlog);
		backlog->ticket = sideband_request(reader->setup.sideband);
	}
	for (uint64_t until = MIN(backlog->ready, backlog->done + BACKLOG_SLICE);
	     backlog->done < until;) {
		const struct perf_event_header *header =
			(const void *)(backlog->records.bytes + (backlog->done - backlog->first));

		TRY(convert(reader, header));
		backlog->done += header->size;
	}
	if (backlog->done - backlog->first >= backlog->records.size / 2) {
		buffer_drop_front(&backlog->records, backlog->done - backlog->first);
		backlog->first = backlog->done;
	}
	return NULL;
}

static struct tacho_error *finish_flush(struct reader *reader)
{
	const struct backlog *backlog = &reader->backlog;

	if (reader->flush_done == reader->flush_seen || backlog->done < reader->flush_position)
		return NULL;
	TRY(hand_on(reader));
	if (reader->flush_seen == reader->switching_flush) {
		outlet_free(reader->outlet);
		reader->outlet = take(reader->next_outlet);
		reader->piece++;
		packer_forget(&reader->converter.packer);
	}
	reader->flush_done = reader->flush_seen;
	return NULL;
}

static struct tacho_error *empty_ring(struct reader *reader, struct ring *ring, bool in_place)
{
	for (const struct perf_event_header *header; (header = ring_next(ring));) {
		TRY(in_place ? convert(reader, header) : put_aside(reader, header));
		ring_release(ring);
	}
	return NULL;
}

/* When memory is used up the rings are left to overflow, and the kernel counts the loss. */
static struct tacho_error *drain(struct reader *reader, bool is_last)
{
	struct backlog *backlog = &reader->backlog;
	uint64_t flush = reader->flush_asked;
	bool has_room = is_last || (backlog->records.size < LARGEST_BACKLOG &&
				    !outbox_is_full(reader->setup.outbox));

	reader->is_holding = true;
	array_each(ring, &reader->rings)
		ring_begin(*ring);
	bool sideband_is_past = is_last || sideband_is_current(reader->setup.sideband);
	bool in_place = sideband_is_past && !backlog->records.size;

	for (size_t i = 0; has_room && i < reader->rings.count; i++)
		TRY(empty_ring(reader, reader->rings.items[i], in_place));
	if (has_room && flush != reader->flush_seen) {
		reader->flush_seen = flush;
		reader->flush_position = backlog_end(backlog);
	}
	TRY(work_off_backlog(reader, sideband_is_past));
	TRY(finish_flush(reader));
	reader->is_holding =
		backlog->records.size || !parcel_is_empty(&reader->converter.packer.parcel);
	return NULL;
}

static int patience_ms(const struct reader *reader)
{
	/* Nobody says when a ticket is served or the outbox has room again. */
	bool is_stalled = reader->backlog.ticket || reader->flush_seen != reader->flush_asked;

	if (reader->backlog.done < reader->backlog.ready)
		return 0;
	array_each(ring, &reader->rings)
		is_stalled |= (*ring)->position != (*ring)->end;
	return is_stalled ? 1 : -1;
}

static struct tacho_error *read_until_stopped(struct reader *reader)
{
	for (;;) {
		TRY(poll_set_wait(&reader->polled, patience_ms(reader)));
		reader->totals.wakeups++;
		if (reader->polled.fds.items[0].revents)
			doorbell_clear(reader->doorbell);
		if (reader->is_stopping)
			break;
		TRY(drain(reader, false));
	}
	do
		TRY(drain(reader, true));
	while (reader->backlog.records.size);
	return hand_on(reader);
}

/*
 * A thread's first allocation, and the first write to a mapping, take the lock of the address
 * space. A thread that was preempted may hold that for milliseconds, in which a ring would
 * overflow.
 */
static void warm_up(struct reader *reader)
{
	buffer_reserve(&reader->backlog.records, 1);
	*(volatile uint64_t *)&reader->converter.walker.cache->front->key = 0;
	array_each(ring, &reader->rings)
		ring_release(*ring);
}

static void *run(void *argument)
{
	struct reader *reader = argument;

	if (reader->setup.pinned)
		warm_up(reader);
	/* It may be refused, and the reader works without. */
	if (!reader->setup.realtime ||
	    pthread_setschedparam(pthread_self(), SCHED_FIFO,
				  &(struct sched_param){ .sched_priority = 1 }))
		thread_prefer_low_latency();
	sem_post(&reader->started);
	reader->failure = read_until_stopped(reader);
	reader->has_failed = reader->failure;
	if (reader->failure)
		doorbell_ring(reader->setup.outbox->doorbell);
	return NULL;
}

bool reader_pin(struct reader *reader)
{
	const struct cpus *affinity = &reader->setup.place.affinity;

	return !reader->setup.pinned ||
	       !pthread_setaffinity_np(reader->thread.handle, sizeof(*affinity),
				       (const cpu_set_t *)affinity);
}

static struct tacho_error *take_rings(struct reader *reader)
{
	TRY(doorbell_open(&reader->doorbell));
	TRY(poll_set_add(&reader->polled, reader->doorbell));
	array_each(ring, &reader->setup.capture->rings.samples) {
		if (!cpus_has(&reader->setup.place.rings, ring->where.cpu))
			continue;
		TRY(poll_set_add(&reader->polled, ring->fd));
		if (!array_add(&reader->rings, &ring->ring))
			return error_no_memory();
	}
	return NULL;
}

struct tacho_error *reader_start(const struct reader_setup *setup, struct outlet *outlet,
				 struct reader **out)
{
	struct reader *reader = *out = calloc(1, sizeof(*reader));
	char name[16];

	if (!reader) {
		outlet_free(outlet);
		return error_no_memory();
	}
	reader->setup = *setup;
	reader->outlet = outlet;
	snprintf(name, sizeof(name), "tacho-cpu%d", (uint16_t)cpus_next(&setup->place.rings, -1));
	TRY(take_rings(reader));
	TRY(converter_init(&reader->converter, setup->capture, setup->processes));
	sem_init(&reader->started, 0, 0);
	TRY(thread_start(&reader->thread, name, run, reader));
	TEMP_FAILURE_RETRY(sem_wait(&reader->started));
	return NULL;
}

void reader_ask_to_stop(struct reader *reader)
{
	reader->is_stopping = true;
	doorbell_ring(reader->doorbell);
}

struct tacho_error *reader_join(struct reader *reader, struct reader_totals *totals)
{
	thread_join(&reader->thread);
	*totals = reader->totals;
	return take(reader->failure);
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;
	reader_ask_to_stop(reader);
	thread_join(&reader->thread);
	tacho_error_free(reader->failure);
	fd_release(&reader->doorbell);
	outlet_free(reader->outlet);
	outlet_free(reader->next_outlet);
	free(reader->rings.items);
	poll_set_deinit(&reader->polled);
	buffer_deinit(&reader->backlog.records);
	converter_deinit(&reader->converter);
	free(reader);
}

bool reader_ask_to_flush(struct reader *reader)
{
	bool has_work = false;

	/* An idle reader is left asleep. The rings first: it says that it holds before it takes. */
	array_each(ring, &reader->rings)
		has_work |= !ring_is_empty(*ring);
	if (!has_work && !reader->is_holding)
		return false;
	reader->flush_asked++;
	doorbell_ring(reader->doorbell);
	return true;
}

void reader_ask_to_switch(struct reader *reader, struct outlet *outlet)
{
	reader->next_outlet = outlet;
	reader->switching_flush = reader->flush_asked + 1;
	reader->flush_asked++;
	doorbell_ring(reader->doorbell);
}

bool reader_has_flushed(const struct reader *reader)
{
	return reader->flush_done == reader->flush_asked;
}

bool reader_has_failed(const struct reader *reader)
{
	return reader->has_failed;
}
