/* The records of one file of a recording, in batches. */
#include "recording/lane.h"

#include "base/scoped.h"
#include "recording/preamble_load.h"
#include "ring/decode.h"

#define CHUNK_SIZE (64 * KIB)

enum {
	/* Sorting fewer than these costs less than merging one more batch. */
	FEWEST_IN_BATCH = 16
};

void lane_deinit(struct lane *lane)
{
	record_stream_deinit(&lane->stream);
	free(lane->floors.items);
}

/* False for a record of no known event. */
static inline bool find_time(const struct lane *lane, const struct stored_record *stored,
			     uint64_t *time)
{
	size_t event = event_of(lane->file, stored->bytes, &stored->header);

	if (event == SIZE_MAX)
		return false;
	const struct perf_event_attr *attr = &lane->file->description.events.items[event].attr;
	size_t offset = stored->header.type == PERF_RECORD_SAMPLE ? sample_time_offset(attr) : 0;

	if (offset && offset + sizeof(*time) <= stored->header.size)
		memcpy(time, stored->bytes + offset, sizeof(*time));
	else
		*time = record_peek_time(stored->bytes, attr);
	return true;
}

/*
 * A recorder's own records have the time 0, wherever they are. To move one to the front means to
 * hold all that comes before it, which is worth it only for the mappings and threads of the head.
 */
static bool must_be_in_order(const struct lane *lane, uint32_t type, uint64_t time)
{
	return time || (lane->stream.source.fd == lane->file->head.fd && type != PERF_RECORD_LOST &&
			type != PERF_RECORD_LOST_SAMPLES);
}

static struct record_stream stream_over(const struct lane *lane, struct file_section where)
{
	struct record_stream stream = { .source = lane->stream.source };

	stream.source.data = where;
	return stream;
}

static struct tacho_error *find_earliest_of_chunks(struct lane *lane)
{
	scoped(record_stream_deinit) struct record_stream stream =
		stream_over(lane, lane->stream.source.data);
	struct stored_record stored;

	for (uint64_t position = 0, time;; position += stored.header.size) {
		if (position / CHUNK_SIZE == lane->floors.count &&
		    !array_add(&lane->floors, UINT64_MAX))
			return error_no_memory();
		uint64_t *earliest = &lane->floors.items[lane->floors.count - 1];

		TRY(record_stream_next(&stream, &stored));
		if (!stored.bytes)
			return NULL;
		if (stored.header.type < RECORD_FIRST_OF_TOOLS && find_time(lane, &stored, &time) &&
		    must_be_in_order(lane, stored.header.type, time))
			*earliest = MIN(*earliest, time);
	}
}

struct tacho_error *lane_survey(struct lane *lane)
{
	struct tacho_error *error = find_earliest_of_chunks(lane);
	uint64_t *floors = lane->floors.items;

	/* Reading will come to the damage again. */
	if (error && tacho_error_errno(error) != EBADMSG)
		return error;
	tacho_error_free(error);
	for (size_t i = lane->floors.count; i > 1; i--)
		floors[i - 2] = MIN(floors[i - 2], floors[i - 1]);
	return NULL;
}

static void wait_until_alone(const struct lane *lane)
{
	if (lane->wait_until_alone)
		lane->wait_until_alone(lane->context);
}

/*
 * The end of a round says only that nothing later is older than the newest record of the round
 * before, so the horizon stays one round behind.
 */
static void move_horizon(struct lane *lane, bool ends_round)
{
	size_t chunk = lane->bytes_read / CHUNK_SIZE;

	if (lane->at_end) {
		lane->horizon = UINT64_MAX;
	} else if (lane->floors.count) {
		lane->horizon = lane->floors.items[MIN(chunk, lane->floors.count - 1)];
	} else if (ends_round) {
		lane->horizon = lane->latest_of_last_round;
		lane->latest_of_last_round = lane->latest;
	}
}

/* A ring's records come one after the other, so a step back in time is a good place to stop. */
static struct tacho_error *fill(struct lane *lane, struct record_queue *queue, bool *ends_round)
{
	for (struct stored_record stored; queue->bytes.size < CHUNK_SIZE && !*ends_round;
	     lane->bytes_read += stored.header.size) {
		struct tacho_error *error = record_stream_next(&lane->stream, &stored);
		uint64_t time;

		if (error || !stored.bytes) {
			lane->at_end = true;
			if (error)
				wait_until_alone(lane);
			return record_stream_excuse_damage(&lane->stream, error, lane->notices);
		}
		*ends_round = stored.header.type == RECORD_FINISHED_ROUND;
		if (*ends_round)
			continue;
		if (stored.header.type >= RECORD_FIRST_OF_TOOLS) {
			wait_until_alone(lane);
			TRY(preamble_follow(lane->file, &stored, lane->notices, &lane->malformed));
		} else if (!find_time(lane, &stored, &time)) {
			lane->malformed++;
		} else if (time < queue->latest && queue->records.count >= FEWEST_IN_BATCH) {
			record_stream_put_back(&lane->stream, &stored);
			break;
		} else if (!record_queue_push(queue, stored.bytes, stored.header.size, time)) {
			return error_no_memory();
		}
	}
	return NULL;
}

struct tacho_error *lane_read_batch(struct lane *lane, struct record_queue *queue,
				    struct file_section *where)
{
	const struct record_stream *stream = &lane->stream;
	uint64_t start = record_stream_offset(stream);
	bool ends_round = false;

	TRY(fill(lane, queue, &ends_round));
	lane->latest = MAX(lane->latest, queue->latest);
	move_horizon(lane, ends_round);
	/* The last may end in damage. */
	bool is_plain =
		!stream->source.is_pipe && !stream->expanded.bytes.capacity && !lane->at_end;

	*where =
		(struct file_section){ start, is_plain ? record_stream_offset(stream) - start : 0 };
	return NULL;
}

struct tacho_error *lane_read_again(const struct lane *lane, struct file_section where,
				    struct record_queue *queue)
{
	scoped(record_stream_deinit) struct record_stream stream = stream_over(lane, where);
	struct stored_record stored;

	for (uint64_t time;;) {
		TRY(record_stream_next(&stream, &stored));
		if (!stored.bytes)
			return NULL;
		if (stored.header.type < RECORD_FIRST_OF_TOOLS && find_time(lane, &stored, &time) &&
		    !record_queue_push(queue, stored.bytes, stored.header.size, time))
			return error_no_memory();
	}
}
