/* The records of one file of a recording, in order of time. */
#include "recording/lane.h"

#include "base/scoped.h"
#include "recording/features.h"
#include "ring/decode.h"

#define CHUNK_SIZE (64 * KIB)

void lane_deinit(struct lane *lane)
{
	record_queue_deinit(&lane->queue);
	record_stream_deinit(&lane->stream);
	free(lane->floors.items);
}

size_t event_of(const struct recording_file *file, const void *record,
		const struct perf_event_header *header)
{
	if (file->description.events.count == 1)
		return 0;
	uint64_t id = record_peek_id(record, &file->description.events.items[0].attr);
	uint64_t number = map_get(&file->event_by_id, id).number;

	if (number)
		return number - 1;
	return header->type == PERF_RECORD_SAMPLE && id ? SIZE_MAX : 0;
}

/* False for a record of no known event. */
static bool find_time(const struct lane *lane, const struct stored_record *stored, uint64_t *time)
{
	size_t event = event_of(lane->file, stored->bytes, &stored->header);

	if (event == SIZE_MAX)
		return false;
	*time = record_peek_time(stored->bytes, &lane->file->description.events.items[event].attr);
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

static struct tacho_error *find_earliest_of_chunks(struct lane *lane)
{
	scoped(record_stream_deinit) struct record_stream stream = { .source =
									     lane->stream.source };

	for (;;) {
		if (!array_add(&lane->floors, UINT64_MAX))
			return error_no_memory();
		uint64_t *earliest = &lane->floors.items[lane->floors.count - 1], time;
		struct stored_record stored;

		for (size_t size = 0; size < CHUNK_SIZE; size += stored.header.size) {
			TRY(record_stream_next(&stream, &stored));
			if (!stored.bytes)
				return NULL;
			if (stored.header.type < RECORD_FIRST_OF_TOOLS &&
			    find_time(lane, &stored, &time) &&
			    must_be_in_order(lane, stored.header.type, time))
				*earliest = MIN(*earliest, time);
		}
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

static struct tacho_error *end_early(struct lane *lane, struct tacho_error *error)
{
	if (!error || tacho_error_errno(error) != EBADMSG)
		return error;
	notice(lane->notices, "%s is damaged near byte %lu: %s; the rest is left out",
	       lane->stream.source.path, record_stream_offset(&lane->stream),
	       tacho_error_message(error));
	tacho_error_free(error);
	return NULL;
}

static struct tacho_error *queue_next(struct lane *lane, struct stored_record *stored)
{
	struct tacho_error *error = record_stream_next(&lane->stream, stored);
	uint64_t time;

	if (error || !stored->bytes) {
		lane->at_end = true;
		return end_early(lane, error);
	}
	if (stored->header.type == RECORD_BUILD_ID)
		lane->malformed += !feature_decode(FEATURE_BUILD_ID,
						   cursor_over(stored->bytes, stored->header.size),
						   &lane->file->description);
	if (stored->header.type >= RECORD_FIRST_OF_TOOLS)
		return NULL;
	if (!find_time(lane, stored, &time))
		lane->malformed++;
	else if (!record_queue_push(&lane->queue, stored->bytes, stored->header.size, time))
		return error_no_memory();
	return NULL;
}

/*
 * The end of a round says only that nothing later is older than the newest record of the round
 * before, so the horizon stays one round behind.
 */
static struct tacho_error *read_round(struct lane *lane)
{
	struct stored_record stored;

	do
		TRY(queue_next(lane, &stored));
	while (!lane->at_end && stored.header.type != RECORD_FINISHED_ROUND);
	lane->horizon = lane->next_horizon;
	lane->next_horizon = lane->queue.latest;
	return NULL;
}

/* Reads as much as is waiting already, or that would be sorted again for every chunk. */
static struct tacho_error *read_chunks(struct lane *lane)
{
	const struct record_queue *queue = &lane->queue;
	size_t waiting = queue->records.count - queue->given;
	struct stored_record stored = { 0 };

	do {
		for (size_t size = 0; size < CHUNK_SIZE && !lane->at_end;
		     size += stored.header.size)
			TRY(queue_next(lane, &stored));
		lane->chunks_read++;
	} while (!lane->at_end && queue->records.count - queue->given < 2 * waiting);
	lane->horizon = lane->chunks_read < lane->floors.count
				? lane->floors.items[lane->chunks_read]
				: UINT64_MAX;
	return NULL;
}

struct tacho_error *lane_advance(struct lane *lane)
{
	struct record_queue *queue = &lane->queue;

	for (;;) {
		lane->record = record_queue_pop(queue, lane->at_end ? UINT64_MAX : lane->horizon);
		if (lane->record)
			lane->time = queue->records.items[queue->given - 1].time;
		if (lane->record || lane->at_end)
			return NULL;
		TRY(lane->floors.count ? read_chunks(lane) : read_round(lane));
	}
}
