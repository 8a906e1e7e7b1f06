/* The records of a recording, decoded and in order of time. */
#include "recording/reader.h"

#include "recording/preamble_load.h"
#include "ring/decode.h"

static struct tacho_error *add_lanes(struct recording_reader *reader)
{
	struct recording_file *file = &reader->file;
	size_t count = 1 + file->parts.count;

	reader->lanes = calloc(count, sizeof(*reader->lanes));
	reader->heap = calloc(count, sizeof(*reader->heap));
	if (!reader->lanes || !reader->heap)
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
	free(reader->heap);
	recording_file_close(&reader->file);
}

/* At equal times the head is first, so that a mapping comes before its samples. */
static bool comes_before(const struct recording_reader *reader, size_t a, size_t b)
{
	return (COMPARE(reader->lanes[a].time, reader->lanes[b].time) ?: COMPARE(a, b)) < 0;
}

static void sift_down(struct recording_reader *reader, size_t at)
{
	size_t *heap = reader->heap, lane = heap[at];

	for (size_t child; (child = 2 * at + 1) < reader->heap_size; at = child) {
		child += child + 1 < reader->heap_size &&
			 comes_before(reader, heap[child + 1], heap[child]);
		if (comes_before(reader, lane, heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = lane;
}

static struct tacho_error *start(struct recording_reader *reader)
{
	reader->has_started = true;
	for (size_t i = 0; i < reader->lane_count; i++) {
		if (reader->lane_count > 1)
			TRY(lane_survey(&reader->lanes[i]));
		TRY(lane_advance(&reader->lanes[i]));
		if (reader->lanes[i].record)
			reader->heap[reader->heap_size++] = i;
	}
	for (size_t at = reader->heap_size / 2; at--;)
		sift_down(reader, at);
	return NULL;
}

static struct tacho_error *advance(struct recording_reader *reader)
{
	if (!reader->has_started)
		return start(reader);
	if (!reader->heap_size)
		return NULL;
	struct lane *lane = &reader->lanes[reader->heap[0]];

	TRY(lane_advance(lane));
	if (!lane->record)
		reader->heap[0] = reader->heap[--reader->heap_size];
	sift_down(reader, 0);
	return NULL;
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
		if (!reader->heap_size) {
			conclude(reader);
			return NULL;
		}
		struct lane *lane = &reader->lanes[reader->heap[0]];

		reader->event = event_of(file, lane->record, lane->record);
		if (record_decode(lane->record, &file->description.events.items[reader->event].attr,
				  &reader->record)) {
			*out = &reader->record;
			return NULL;
		}
		lane->malformed++;
	}
}
