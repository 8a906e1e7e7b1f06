/* The records of all files of a recording, in order of time. */
#include "recording/merger.h"

#include "base/scoped.h"

/* Batches that wait beyond this are dropped, and read again when their time comes. */
#define MOST_BYTES_HELD (8 * MIB)
#define MORE_FOR_EACH_LANE (256 * KIB)
/* Compressed ones cannot be dropped. Beyond this, they must be in proportion to the file. */
#define HELD_WITHOUT_QUESTION (256 * MIB)

enum {
	MOST_HELD_FOR_EACH_BYTE = 1024,
	MOST_SPARE_QUEUES = 32,
	LANE_SHIFT = 40
};

struct batch {
	struct record_queue queue; /* zeroed while it is dropped */
	struct file_section where;
	size_t size; /* as counted in bytes_held */
};

struct tacho_error *merger_init(struct merger *merger, struct recording_file *file,
				const struct notices *notices)
{
	size_t count = 1 + file->parts.count;

	*merger = (struct merger){ .lanes = calloc(count, sizeof(*merger->lanes)) };
	if (!merger->lanes)
		return error_no_memory();
	merger->lane_count = count;
	for (size_t i = 0; i < count; i++)
		merger->lanes[i] = (struct lane){
			.file = file,
			.notices = notices,
			.stream.source = i ? file->parts.items[i - 1] : file->head,
		};
	return NULL;
}

void merger_deinit(struct merger *merger)
{
	for (size_t i = 0; i < merger->lane_count; i++)
		lane_deinit(&merger->lanes[i]);
	free(merger->lanes);
	array_each(ranked, &merger->heap) {
		record_queue_deinit(&ranked->batch->queue);
		free(ranked->batch);
	}
	free(merger->heap.items);
	array_each(queue, &merger->spare_queues)
		record_queue_deinit(queue);
	free(merger->spare_queues.items);
}

uint64_t merger_position(const struct merger *merger)
{
	uint64_t position = 0;

	for (size_t i = 0; i < merger->lane_count; i++)
		position += record_stream_offset(&merger->lanes[i].stream);
	return position;
}

/* At equal times the head is first, so that a mapping comes before its samples. */
static inline bool comes_before(const struct ranked_batch *a, const struct ranked_batch *b)
{
	return a->time < b->time || (a->time == b->time && a->rank < b->rank);
}

static inline void sift_down(struct merger *merger, struct ranked_batch moved)
{
	struct ranked_batch *heap = merger->heap.items;
	size_t at = 0, count = merger->heap.count;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
		if (comes_before(&moved, &heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

static void sift_up(struct merger *merger)
{
	struct ranked_batch *heap = merger->heap.items;
	size_t at = merger->heap.count - 1;
	struct ranked_batch moved = heap[at];

	for (; at && comes_before(&moved, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = moved;
}

static void give_queue(struct merger *merger, struct batch *batch)
{
	if (merger->spare_queues.count)
		batch->queue = merger->spare_queues.items[--merger->spare_queues.count];
}

static void take_queue_back(struct merger *merger, struct batch *batch)
{
	record_queue_clear(&batch->queue);
	if (merger->spare_queues.count == MOST_SPARE_QUEUES ||
	    !array_add(&merger->spare_queues, batch->queue))
		record_queue_deinit(&batch->queue);
	batch->queue = (struct record_queue){ 0 };
	merger->bytes_held -= batch->size;
	batch->size = 0;
}

static void count_as_held(struct merger *merger, struct batch *batch)
{
	batch->size = batch->queue.bytes.capacity;
	merger->bytes_held += batch->size;
}

static void find_laggard(struct merger *merger)
{
	merger->laggard = NULL;
	for (struct lane *lane = merger->lanes; lane < merger->lanes + merger->lane_count; lane++)
		if (!lane->at_end && (!merger->laggard || lane->horizon < merger->laggard->horizon))
			merger->laggard = lane;
}

static uint64_t first_rank_of(const struct merger *merger, const struct lane *lane)
{
	return (uint64_t)(lane - merger->lanes) << LANE_SHIFT;
}

static struct tacho_error *check_bytes_held(const struct merger *merger)
{
	uint64_t stored = 0;

	if (merger->bytes_held <= HELD_WITHOUT_QUESTION)
		return NULL;
	for (const struct lane *lane = merger->lanes; lane < merger->lanes + merger->lane_count;
	     lane++)
		stored += source_position(&lane->stream.source, record_stream_offset(&lane->stream))
				  .done;
	if (merger->bytes_held / MOST_HELD_FOR_EACH_BYTE <= stored)
		return NULL;
	return error_advise(error_new(E2BIG,
				      "cannot read %s: ordering its records takes more than %zu "
				      "MiB, and %d times their stored size",
				      merger->lanes->file->path, HELD_WITHOUT_QUESTION / MIB,
				      MOST_HELD_FOR_EACH_BYTE),
			    "record again without compression, or with a smaller -m");
}

static struct tacho_error *read_batch(struct merger *merger)
{
	struct lane *lane = merger->laggard;
	scoped_memory struct batch *batch = calloc(1, sizeof(*batch));

	if (!batch)
		return error_no_memory();
	give_queue(merger, batch);
	struct tacho_error *error = lane_read_batch(lane, &batch->queue, &batch->where);
	bool is_wanted = !error && !record_queue_is_empty(&batch->queue);

	find_laggard(merger);
	if (is_wanted &&
	    !array_add(&merger->heap,
		       (struct ranked_batch){ record_queue_next_time(&batch->queue),
					      first_rank_of(merger, lane) + merger->batches_made++,
					      batch }))
		error = error_no_memory();
	count_as_held(merger, batch);
	bool is_too_much =
		merger->bytes_held > MOST_BYTES_HELD + merger->lane_count * MORE_FOR_EACH_LANE;

	if (error || !is_wanted || (is_too_much && batch->where.size))
		take_queue_back(merger, batch);
	if (!error && is_wanted) {
		batch = NULL;
		sift_up(merger);
	}
	return error ?: check_bytes_held(merger);
}

static struct tacho_error *read_again(struct merger *merger, const struct ranked_batch *ranked)
{
	const struct lane *lane = &merger->lanes[ranked->rank >> LANE_SHIFT];
	struct batch *batch = ranked->batch;

	give_queue(merger, batch);
	TRY(lane_read_again(lane, batch->where, &batch->queue));
	count_as_held(merger, batch);
	if (record_queue_is_empty(&batch->queue) ||
	    record_queue_next_time(&batch->queue) != ranked->time)
		return error_advise(
			error_new(ESTALE, "%s changed while it was read", lane->stream.source.path),
			"read it again once it is written");
	return NULL;
}

/* Not before the next call, since the last record that was given is in it. */
static void move_past_last_record(struct merger *merger)
{
	struct ranked_batch top = merger->heap.items[0];

	if (record_queue_is_empty(&top.batch->queue)) {
		take_queue_back(merger, top.batch);
		free(top.batch);
		top = merger->heap.items[--merger->heap.count];
	} else {
		top.time = record_queue_next_time(&top.batch->queue);
	}
	sift_down(merger, top);
}

static bool may_hold_earlier(const struct merger *merger, const struct lane *lane)
{
	return !merger->heap.count ||
	       comes_before(
		       &(struct ranked_batch){ lane->horizon,
					       first_rank_of(merger, lane) + merger->batches_made,
					       NULL },
		       merger->heap.items);
}

static struct tacho_error *start(struct merger *merger)
{
	merger->has_started = true;
	for (size_t i = 0; merger->lane_count > 1 && i < merger->lane_count; i++)
		TRY(lane_survey(&merger->lanes[i]));
	find_laggard(merger);
	return NULL;
}

/* Brings the batch with the next record to the top, or leaves the heap empty. */
static inline struct tacho_error *advance(struct merger *merger)
{
	if (merger->heap.count)
		move_past_last_record(merger);
	else if (!merger->has_started)
		TRY(start(merger));
	while (merger->laggard && may_hold_earlier(merger, merger->laggard))
		TRY(read_batch(merger));
	return merger->heap.count && !merger->heap.items->batch->size
		       ? read_again(merger, merger->heap.items)
		       : NULL;
}

struct tacho_error *merger_next(struct merger *merger, struct merged_record *out)
{
	TRY(advance(merger));
	out->header =
		merger->heap.count ? record_queue_take(&merger->heap.items->batch->queue) : NULL;
	out->event = out->header ? event_of(merger->lanes->file, out->header, out->header) : 0;
	return NULL;
}
