/* The thread that empties one CPU's sample ring. */
#include "recorder/reader.h"

#include <poll.h>
#include <sched.h>
#include <stdio.h>

#include "base/scoped.h"
#include "recording/encode.h"
#include "ring/decode.h"
#include "system/cpus.h"

#define PARCEL_SIZE (96 * KIB)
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
	int doorbell;
	struct backlog backlog;
	uint64_t flush_seen, flush_position;
	struct tacho_error *failure;
	_Atomic uint64_t flush_asked, flush_done;
	atomic_bool is_holding; /* records that have left the ring but are not in the outbox */
	atomic_bool is_stopping, has_failed, is_hung_up;
	struct converter converter;
};

static uint64_t backlog_end(const struct backlog *backlog)
{
	return backlog->first + backlog->records.size;
}

static struct tacho_error *convert(struct reader *reader, const struct perf_event_header *header)
{
	struct parcel *parcel = &reader->converter.parcel;

	TRY(converter_add(&reader->converter, header));
	return parcel->records.size >= PARCEL_SIZE ? outbox_post(reader->setup.outbox, parcel)
						   : NULL;
}

static struct tacho_error *put_aside(struct reader *reader, const struct perf_event_header *header)
{
	struct buffer *records = &reader->backlog.records;
	struct tacho_record record;

	if (header->type == PERF_RECORD_SAMPLE &&
	    record_decode(header, capture_attr_of(reader->setup.capture, header), &record) &&
	    record.sample.user_stack.data)
		encode_sample_trimmed(records, &record);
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
	TRY(outbox_post(reader->setup.outbox, &reader->converter.parcel));
	reader->flush_done = reader->flush_seen;
	return NULL;
}

/* When memory is used up the ring is left to overflow, and the kernel counts the loss. */
static struct tacho_error *drain(struct reader *reader, bool is_last)
{
	struct backlog *backlog = &reader->backlog;
	struct ring *ring = &reader->setup.ring->ring;
	uint64_t flush = reader->flush_asked;
	bool has_room = is_last || (backlog->records.size < LARGEST_BACKLOG &&
				    !outbox_is_full(reader->setup.outbox));

	reader->is_holding = true;
	ring_begin(ring);
	bool sideband_is_past = is_last || sideband_is_current(reader->setup.sideband);
	bool in_place = sideband_is_past && !backlog->records.size;

	for (const struct perf_event_header *header; has_room && (header = ring_next(ring));) {
		TRY(in_place ? convert(reader, header) : put_aside(reader, header));
		ring_release(ring);
	}
	if (has_room && flush != reader->flush_seen) {
		reader->flush_seen = flush;
		reader->flush_position = backlog_end(backlog);
	}
	TRY(work_off_backlog(reader, sideband_is_past));
	TRY(finish_flush(reader));
	reader->is_holding = backlog->records.size || reader->converter.parcel.records.size;
	return NULL;
}

static int patience_ms(struct reader *reader)
{
	if (reader->backlog.done < reader->backlog.ready)
		return 0;
	/* Nobody says when a ticket is served or the outbox has room again. */
	return reader->backlog.ticket ||
			       reader->setup.ring->ring.position != reader->setup.ring->ring.end
		       ? 1
		       : -1;
}

static void wait_for_work(struct reader *reader)
{
	struct pollfd polled[] = {
		{ .fd = reader->doorbell, .events = POLLIN },
		{ .fd = reader->is_hung_up ? -1 : reader->setup.ring->fd, .events = POLLIN },
	};

	if (poll(polled, COUNT_OF(polled), patience_ms(reader)) <= 0)
		return;
	if (polled[0].revents)
		doorbell_clear(reader->doorbell);
	if (polled[1].revents & ~POLLIN) {
		reader->is_hung_up = true;
		doorbell_ring(reader->setup.outbox->doorbell);
	}
}

static struct tacho_error *read_until_stopped(struct reader *reader)
{
	for (wait_for_work(reader); !reader->is_stopping; wait_for_work(reader))
		TRY(drain(reader, false));
	do
		TRY(drain(reader, true));
	while (reader->backlog.records.size);
	return outbox_post(reader->setup.outbox, &reader->converter.parcel);
}

static void *run(void *argument)
{
	struct reader *reader = argument;

	thread_prefer_low_latency();
	reader->failure = read_until_stopped(reader);
	reader->has_failed = reader->failure;
	return NULL;
}

/* Either may be refused, and the reader works without. */
static void place(struct reader *reader)
{
	struct sched_param lowest = { .sched_priority = 1 };
	struct cpus own = { 0 };

	cpus_add(&own, reader->setup.ring->where.cpu);
	if (reader->setup.pinned)
		pthread_setaffinity_np(reader->thread.handle, sizeof(own), (const cpu_set_t *)&own);
	if (reader->setup.realtime)
		pthread_setschedparam(reader->thread.handle, SCHED_FIFO, &lowest);
}

struct tacho_error *reader_start(const struct reader_setup *setup, struct reader **out)
{
	struct reader *reader = *out = calloc(1, sizeof(*reader));
	char name[16];

	if (!reader)
		return error_no_memory();
	reader->setup = *setup;
	snprintf(name, sizeof(name), "tacho-cpu%d", (uint16_t)setup->ring->where.cpu);
	TRY(doorbell_open(&reader->doorbell));
	TRY(converter_init(&reader->converter, setup->capture, setup->processes));
	TRY(thread_start(&reader->thread, name, run, reader));
	place(reader);
	return NULL;
}

void reader_ask_to_stop(struct reader *reader)
{
	reader->is_stopping = true;
	doorbell_ring(reader->doorbell);
}

struct tacho_error *reader_join(struct reader *reader, const struct converter **converter)
{
	thread_join(&reader->thread);
	*converter = &reader->converter;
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
	buffer_deinit(&reader->backlog.records);
	converter_deinit(&reader->converter);
	free(reader);
}

void reader_ask_to_flush(struct reader *reader)
{
	/* An idle reader is left asleep. The ring first: it says that it holds before it takes. */
	if (ring_is_empty(&reader->setup.ring->ring) && !reader->is_holding)
		return;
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

bool reader_is_hung_up(const struct reader *reader)
{
	return reader->is_hung_up;
}
