/* How many records of each type a recording has. */
#include "recording/census.h"

#include "base/scoped.h"
#include "recording/preamble_load.h"
#include "ring/decode.h"

void census_deinit(struct census *census)
{
	recording_file_close(&census->file);
	free(census->by_event.items);
}

static struct tacho_error *count_for_event(struct census *census,
					   const struct stored_record *record)
{
	uint32_t type = record->header.type;

	if (type != PERF_RECORD_SAMPLE && type != PERF_RECORD_LOST_SAMPLES)
		return NULL;
	size_t event = event_of(&census->file, record->bytes, &record->header);
	struct cursor body = stored_body(record);

	if (event >= census->file.description.events.count)
		return NULL;
	while (census->by_event.count <= event)
		if (!array_add(&census->by_event, (struct event_census){ 0 }))
			return error_no_memory();
	if (type == PERF_RECORD_SAMPLE)
		census->by_event.items[event].samples++;
	else
		census->by_event.items[event].lost_samples += cursor_u64(&body);
	return NULL;
}

static struct tacho_error *count_stream(struct census *census, struct record_stream *stream,
					const struct notices *notices)
{
	struct stored_record record;
	struct tacho_error *error;
	uint64_t malformed = 0; /* they are records all the same */

	while (!(error = record_stream_next(stream, &record)) && record.bytes)
		TRY(record.header.type < RECORD_FIRST_OF_TOOLS
			    ? count_for_event(census, &record)
			    : preamble_follow(&census->file, &record, notices, &malformed));
	return record_stream_excuse_damage(stream, error, notices);
}

struct tacho_error *census_take(struct census *census, const char *path,
				const struct notices *notices)
{
	struct recording_file *file = &census->file;
	scoped(source_close) struct record_source head = { 0 };

	TRY(source_open_input(&head, path));
	if (source_is_text(&head))
		return error_advise(
			error_new(EINVAL, "%s is no recording, so it has no records", path),
			"`tacho info` counts the samples of a text");
	TRY(recording_file_open(file, path, &head, notices));
	for (size_t i = 0; i <= file->parts.count; i++) {
		scoped(record_stream_deinit) struct record_stream stream = {
			.source = i ? file->parts.items[i - 1] : file->head,
			.by_type = census->by_type,
		};

		if (!i && file->form == FORM_PIPE)
			TRY(preamble_load(file, &stream, notices));
		TRY(count_stream(census, &stream, notices));
	}
	return NULL;
}
