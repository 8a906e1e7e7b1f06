/* The records of a recording, decoded and in order of time. */
#include "recording/reader.h"

#include "ring/decode.h"

struct tacho_error *recording_reader_open(struct recording_reader *reader, const char *path,
					  const struct notices *notices)
{
	*reader = (struct recording_reader){ .notices = notices, .stream.file = &reader->file };
	return recording_file_open(&reader->file, path, notices);
}

void recording_reader_close(struct recording_reader *reader)
{
	record_queue_deinit(&reader->queue);
	record_stream_deinit(&reader->stream);
	recording_file_close(&reader->file);
}

/* Gives SIZE_MAX for a sample of no known event. Other records fall to the first event. */
static size_t event_of(const struct recording_file *file, const void *record,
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

static struct tacho_error *end_early(struct recording_reader *reader, struct tacho_error *error)
{
	if (!error || tacho_error_errno(error) != EBADMSG)
		return error;
	notice(reader->notices, "%s is damaged near byte %lu: %s; the rest is left out",
	       reader->file.path, record_stream_offset(&reader->stream),
	       tacho_error_message(error));
	tacho_error_free(error);
	return NULL;
}

/*
 * The end of a round says only that nothing later is older than the newest record of the round
 * before, so the horizon stays one round behind.
 */
static struct tacho_error *read_round(struct recording_reader *reader)
{
	for (;;) {
		struct stored_record stored;
		struct tacho_error *error = record_stream_next(&reader->stream, &stored);

		if (error || !stored.bytes) {
			reader->at_end = true;
			reader->horizon = UINT64_MAX;
			return end_early(reader, error);
		}
		if (stored.header.type == RECORD_FINISHED_ROUND) {
			reader->horizon = reader->next_horizon;
			reader->next_horizon = reader->queue.latest;
			return NULL;
		}
		if (stored.header.type >= RECORD_FIRST_OF_TOOLS)
			continue;
		size_t event = event_of(&reader->file, stored.bytes, &stored.header);

		if (event == SIZE_MAX)
			reader->malformed++;
		else if (!record_queue_push(
				 &reader->queue, stored.bytes, stored.header.size,
				 record_peek_time(
					 stored.bytes,
					 &reader->file.description.events.items[event].attr)))
			return error_no_memory();
	}
}

struct tacho_error *recording_reader_next(struct recording_reader *reader,
					  const struct tacho_record **out)
{
	*out = NULL;
	for (;;) {
		const struct perf_event_header *header =
			record_queue_pop(&reader->queue, reader->horizon);

		if (header) {
			reader->event = event_of(&reader->file, header, header);
			if (record_decode(
				    header,
				    &reader->file.description.events.items[reader->event].attr,
				    &reader->record)) {
				*out = &reader->record;
				return NULL;
			}
			reader->malformed++;
		} else if (!reader->at_end) {
			TRY(read_round(reader));
		} else {
			if (reader->malformed)
				notice(reader->notices, "%lu malformed records of %s are left out",
				       reader->malformed, reader->file.path);
			reader->malformed = 0;
			return NULL;
		}
	}
}
