/* Copies of records from several rings, given back in order of time. A zeroed queue is empty. */
#pragma once

#include <linux/perf_event.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/numbers.h"

struct queued_record {
	uint64_t time, offset;
};

struct record_queue {
	struct buffer bytes, spare_bytes;
	ARRAY(struct queued_record) records;
	size_t given; /* how many of them have been popped */
	bool unsorted;
	uint64_t latest; /* the greatest time ever pushed */
};

void record_queue_deinit(struct record_queue *queue);
/* The earliest record, if its time is at most `horizon`. It is valid until the next push. */
const struct perf_event_header *record_queue_pop(struct record_queue *queue, uint64_t horizon);

static inline bool record_queue_is_empty(const struct record_queue *queue)
{
	return queue->given == queue->records.count;
}

/* Forgets all, but keeps its memory. */
void record_queue_clear(struct record_queue *queue);
void record_queue_sort(struct record_queue *queue);

/* For a queue that is not empty: the time of the earliest record, and after that call the record.
 */
static inline uint64_t record_queue_next_time(struct record_queue *queue)
{
	if (queue->unsorted)
		record_queue_sort(queue);
	return queue->records.items[queue->given].time;
}

static inline const struct perf_event_header *record_queue_take(struct record_queue *queue)
{
	return (const void *)(queue->bytes.bytes + queue->records.items[queue->given++].offset);
}

void record_queue_forget_given(struct record_queue *queue);

/* Appends it, padded to stay aligned, and gives its offset. */
static inline uint64_t record_store(struct buffer *bytes, const void *record, size_t size)
{
	uint64_t offset = bytes->size;

	buffer_add(bytes, record, size);
	if (size % 8)
		buffer_fill(bytes, 0, 8 - size % 8);
	return offset;
}

/* `record` need not be aligned. False when out of memory. */
static inline bool record_queue_push(struct record_queue *queue, const void *record, size_t size,
				     uint64_t time)
{
	if (queue->given)
		record_queue_forget_given(queue);
	struct queued_record entry = { time, record_store(&queue->bytes, record, size) };

	queue->unsorted |= time < queue->latest;
	queue->latest = MAX(queue->latest, time);
	return !queue->bytes.failed && array_add(&queue->records, entry);
}
