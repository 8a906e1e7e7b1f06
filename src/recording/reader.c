/* The records of a recording, decoded and in order of time. */
#include "recording/reader.h"

#include "base/scoped.h"
#include "recording/preamble_load.h"
#include "ring/decode.h"

/* Batches that wait beyond this are dropped, and read again when their time comes. */
#define MOST_BYTES_HELD (8 * MIB)
#define MORE_FOR_EACH_LANE (256 * KIB)

enum {
	MOST_SPARE_QUEUES = 32,
	LANE_SHIFT = 40
};

struct batch {
	struct record_queue queue; /* zeroed while it is dropped */
	struct file_section where;
	size_t size; /* as counted in bytes_held */
};

static struct tacho_error *add_lanes(struct recording_reader *reader)
{
	struct recording_file *file = &reader->file;
	size_t count = 1 + file->parts.count;

	reader->lanes = calloc(count, sizeof(*reader->lanes));
	if (!reader->lanes)
		return error_no_memory();
	reader->lane_count = count;
	for (size_t i = 0; i < count; i++)
		reader->lanes[i] = (struct lane){
			.file = file,
			.notices = reader->notices,
			.stream.source = i ? file->parts.items[i - 1] : file->head,
		};
	return NULL;
}

struct tacho_error *recording_reader_open(struct recording_reader *reader, const char *path,
					  struct record_source *head, const struct notices *notices)
{
	*reader = (struct recording_reader){ .notices = notices };
	TRY(recording_file_open(&reader->file, path, head, notices));
	TRY(add_lanes(reader));
	if (reader->file.form != FORM_PIPE)
		return NULL;
	struct tacho_error *error = preamble_load(&reader->file, &reader->lanes->stream, notices);

	return error ? error_wrap(error, "cannot read %s", reader->file.path) : NULL;
}

void recording_reader_close(struct recording_reader *reader)
{
	for (size_t i = 0; i < reader->lane_count; i++)
		lane_deinit(&reader->lanes[i]);
	free(reader->lanes);
	array_each(ranked, &reader->heap) {
		record_queue_deinit(&ranked->batch->queue);
		free(ranked->batch);
	}
	free(reader->heap.items);
	array_each(queue, &reader->spare_queues)
		record_queue_deinit(queue);
	free(reader->spare_queues.items);
	recording_file_close(&reader->file);
}

uint64_t recording_reader_position(const struct recording_reader *reader)
{
	uint64_t position = 0;

	for (size_t i = 0; i < reader->lane_count; i++)
		position += record_stream_offset(&reader->lanes[i].stream);
	return position;
}

/* At equal times the head is first, so that a mapping comes before its samples. */
static inline bool comes_before(const struct ranked_batch *a, const struct ranked_batch *b)
{
	return a->time < b->time || (a->time == b->time && a->rank < b->rank);
}

static inline void sift_down(struct recording_reader *reader, struct ranked_batch moved)
{
	struct ranked_batch *heap = reader->heap.items;
	size_t at = 0, count = reader->heap.count;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
		if (comes_before(&moved, &heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

static void sift_up(struct recording_reader *reader)
{
	struct ranked_batch *heap = reader->heap.items;
	size_t at = reader->heap.count - 1;
	struct ranked_batch moved = heap[at];

	for (; at && comes_before(&moved, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = moved;
}

static void give_queue(struct recording_reader *reader, struct batch *batch)
{
	if (reader->spare_queues.count)
		batch->queue = reader->spare_queues.items[--reader->spare_queues.count];
}

static void take_queue_back(struct recording_reader *reader, struct batch *batch)
{
	record_queue_clear(&batch->queue);
	if (reader->spare_queues.count == MOST_SPARE_QUEUES ||
	    !array_add(&reader->spare_queues, batch->queue))
		record_queue_deinit(&batch->queue);
	batch->queue = (struct record_queue){ 0 };
	reader->bytes_held -= batch->size;
	batch->size = 0;
}

static void count_as_held(struct recording_reader *reader, struct batch *batch)
{
	batch->size = batch->queue.bytes.capacity;
	reader->bytes_held += batch->size;
}

static void find_laggard(struct recording_reader *reader)
{
	reader->laggard = NULL;
	for (struct lane *lane = reader->lanes; lane < reader->lanes + reader->lane_count; lane++)
		if (!lane->at_end && (!reader->laggard || lane->horizon < reader->laggard->horizon))
			reader->laggard = lane;
}

static uint64_t first_rank_of(const struct recording_reader *reader, const struct lane *lane)
{
	return (uint64_t)(lane - reader->lanes) << LANE_SHIFT;
}

static struct tacho_error *read_batch(struct recording_reader *reader)
{
	struct lane *lane = reader->laggard;
	scoped_memory struct batch *batch = calloc(1, sizeof(*batch));

	if (!batch)
		return error_no_memory();
	give_queue(reader, batch);
	struct tacho_error *error = lane_read_batch(lane, &batch->queue, &batch->where);
	bool is_wanted = !error && !record_queue_is_empty(&batch->queue);

	find_laggard(reader);
	if (is_wanted &&
	    !array_add(&reader->heap,
		       (struct ranked_batch){ record_queue_next_time(&batch->queue),
					      first_rank_of(reader, lane) + reader->batches_made++,
					      batch }))
		error = error_no_memory();
	count_as_held(reader, batch);
	bool is_too_much =
		reader->bytes_held > MOST_BYTES_HELD + reader->lane_count * MORE_FOR_EACH_LANE;

	if (error || !is_wanted || (is_too_much && batch->where.size))
		take_queue_back(reader, batch);
	if (!error && is_wanted) {
		batch = NULL;
		sift_up(reader);
	}
	return error;
}

static struct tacho_error *read_again(struct recording_reader *reader,
				      const struct ranked_batch *ranked)
{
	const struct lane *lane = &reader->lanes[ranked->rank >> LANE_SHIFT];
	struct batch *batch = ranked->batch;

	give_queue(reader, batch);
	TRY(lane_read_again(lane, batch->where, &batch->queue));
	count_as_held(reader, batch);
	if (record_queue_is_empty(&batch->queue) ||
	    record_queue_next_time(&batch->queue) != ranked->time)
		return error_advise(
			error_new(ESTALE, "%s changed while it was read", lane->stream.source.path),
			"read it again once it is written");
	return NULL;
}

/* Not before the next call, since the last record that was given is in it. */
static void move_past_last_record(struct recording_reader *reader)
{
	struct ranked_batch top = reader->heap.items[0];

	if (record_queue_is_empty(&top.batch->queue)) {
		take_queue_back(reader, top.batch);
		free(top.batch);
		top = reader->heap.items[--reader->heap.count];
	} else {
		top.time = record_queue_next_time(&top.batch->queue);
	}
	sift_down(reader, top);
}

static bool may_hold_earlier(const struct recording_reader *reader, const struct lane *lane)
{
	return !reader->heap.count ||
	       comes_before(
		       &(struct ranked_batch){ lane->horizon,
					       first_rank_of(reader, lane) + reader->batches_made,
					       NULL },
		       reader->heap.items);
}

static struct tacho_error *start(struct recording_reader *reader)
{
	reader->has_started = true;
	for (size_t i = 0; reader->lane_count > 1 && i < reader->lane_count; i++)
		TRY(lane_survey(&reader->lanes[i]));
	find_laggard(reader);
	return NULL;
}

/* Brings the batch with the next record to the top, or leaves the heap empty. */
static struct tacho_error *advance(struct recording_reader *reader)
{
	if (reader->heap.count)
		move_past_last_record(reader);
	else if (!reader->has_started)
		TRY(start(reader));
	while (reader->laggard && may_hold_earlier(reader, reader->laggard))
		TRY(read_batch(reader));
	return reader->heap.count && !reader->heap.items->batch->size
		       ? read_again(reader, reader->heap.items)
		       : NULL;
}

static void conclude(struct recording_reader *reader)
{
	uint64_t malformed = 0;

	for (size_t i = 0; i < reader->lane_count; i++) {
		malformed += reader->lanes[i].malformed;
		reader->lanes[i].malformed = 0;
	}
	if (malformed)
		notice(reader->notices, "%lu malformed records of %s are left out", malformed,
		       reader->file.path);
	if (reader->file.head.is_pipe)
		reader->file.size = record_stream_offset(&reader->lanes->stream);
}

struct tacho_error *recording_reader_next(struct recording_reader *reader,
					  const struct tacho_record **out)
{
	const struct recording_file *file = &reader->file;

	for (*out = NULL;;) {
		TRY(advance(reader));
		if (!reader->heap.count) {
			conclude(reader);
			return NULL;
		}
		const struct perf_event_header *stored =
			record_queue_take(&reader->heap.items->batch->queue);

		reader->event = event_of(file, stored, stored);
		if (reader->event != SIZE_MAX &&
		    record_decode(stored, &file->description.events.items[reader->event].attr,
				  &reader->record)) {
			*out = &reader->record;
			return NULL;
		}
		reader->lanes->malformed++;
	}
}
