/* The records of a recording, decoded and in order of time. */
#include "recording/reader.h"

#include "base/thread.h"
#include "recording/preamble_load.h"
#include "ring/decode.h"

#define LEAST_TO_READ_AHEAD MIB

struct tacho_error *recording_reader_open(struct recording_reader *reader, const char *path,
					  struct record_source *head, const struct notices *notices)
{
	*reader = (struct recording_reader){ .notices = notices };
	TRY(recording_file_open(&reader->file, path, head, notices));
	TRY(merger_init(&reader->merger, &reader->file, notices));
	if (reader->file.form != FORM_PIPE)
		return NULL;
	struct tacho_error *error =
		preamble_load(&reader->file, &reader->merger.lanes->stream, notices);

	return error ? error_wrap(error, "cannot read %s", reader->file.path) : NULL;
}

void recording_reader_close(struct recording_reader *reader)
{
	read_ahead_stop(reader->ahead);
	merger_deinit(&reader->merger);
	recording_file_close(&reader->file);
}

uint64_t recording_reader_position(const struct recording_reader *reader)
{
	return reader->ahead ? reader->parcel.position : merger_position(&reader->merger);
}

static void conclude(struct recording_reader *reader)
{
	struct merger *merger = &reader->merger;

	for (size_t i = 0; i < merger->lane_count; i++) {
		reader->malformed += merger->lanes[i].malformed;
		merger->lanes[i].malformed = 0;
	}
	if (reader->malformed)
		notice(reader->notices, "%lu malformed records of %s are left out",
		       reader->malformed, reader->file.path);
	reader->malformed = 0;
	if (reader->file.head.is_pipe)
		reader->file.size = record_stream_offset(&merger->lanes->stream);
}

static struct tacho_error *fetch(struct recording_reader *reader, struct merged_record *out)
{
	/* What comes through a pipe may be live, and must not wait for a parcel to fill. */
	if (!reader->has_started && reader->file.form != FORM_PIPE &&
	    reader->file.size >= LEAST_TO_READ_AHEAD && thread_usable_cpus() > 1)
		reader->ahead = read_ahead_start(&reader->merger);
	reader->has_started = true;
	if (!reader->ahead)
		return merger_next(&reader->merger, out);
	TRY(read_ahead_next(reader->ahead, &reader->parcel));
	*out = reader->parcel.at ? record_parcel_take(&reader->parcel)
				 : (struct merged_record){ 0 };
	return NULL;
}

struct tacho_error *recording_reader_next(struct recording_reader *reader,
					  const struct tacho_record **out)
{
	const struct description *description = &reader->file.description;
	struct merged_record next;

	for (*out = NULL;; reader->malformed++) {
		if (reader->parcel.at != reader->parcel.end)
			next = record_parcel_take(&reader->parcel);
		else
			TRY(fetch(reader, &next));
		if (!next.header) {
			conclude(reader);
			return NULL;
		}
		reader->event = next.event;
		if (next.event != SIZE_MAX &&
		    record_decode(next.header, &description->events.items[next.event].attr,
				  &reader->record)) {
			*out = &reader->record;
			return NULL;
		}
	}
}
