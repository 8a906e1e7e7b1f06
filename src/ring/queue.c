/* Copies of records from several rings, given back in order of time. */
#include "ring/queue.h"

#include "base/numbers.h"

void record_queue_deinit(struct record_queue *queue)
{
	buffer_deinit(&queue->bytes);
	buffer_deinit(&queue->spare_bytes);
	free(queue->records.items);
	*queue = (struct record_queue){ 0 };
}

static const struct perf_event_header *record_at(const struct record_queue *queue,
						 const struct queued_record *entry)
{
	return (const void *)(queue->bytes.bytes + entry->offset);
}

void record_queue_forget_given(struct record_queue *queue)
{
	struct buffer kept = queue->spare_bytes;

	kept.size = 0;
	queue->records.count -= queue->given;
	for (size_t i = 0; i < queue->records.count; i++) {
		struct queued_record entry = queue->records.items[queue->given + i];
		const struct perf_event_header *record = record_at(queue, &entry);

		queue->records.items[i] =
			(struct queued_record){ entry.time,
						record_store(&kept, record, record->size) };
	}
	queue->given = 0;
	queue->spare_bytes = queue->bytes;
	queue->bytes = kept;
	if (kept.failed)
		queue->records.count = 0;
}

/* Records of equal time keep the order in which they came. */
static int compare_times(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->offset, b->offset);
}

void record_queue_sort(struct record_queue *queue)
{
	array_sort(&queue->records, compare_times);
	queue->unsorted = false;
}

const struct perf_event_header *record_queue_pop(struct record_queue *queue, uint64_t horizon)
{
	return record_queue_is_empty(queue) || record_queue_next_time(queue) > horizon
		       ? NULL
		       : record_queue_take(queue);
}

void record_queue_clear(struct record_queue *queue)
{
	queue->bytes.size = queue->records.count = queue->given = queue->latest = 0;
	queue->unsorted = false;
}
