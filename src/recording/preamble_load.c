/* Reads the records with which the pipe form describes itself. */
#include "recording/preamble_load.h"

#include "recording/features.h"
#include "ring/decode.h"

static struct tacho_error *load_attr(struct recording_file *file, struct cursor body)
{
	struct cursor ahead = body;

	cursor_u32(&ahead); /* the type */
	struct cursor attr = cursor_split(&body, cursor_u32(&ahead) ?: PERF_ATTR_SIZE_VER0);

	if (attr.left < PERF_ATTR_SIZE_VER0)
		return not_a_recording("the recording's list of events is damaged");
	return recording_file_add_event(file, attr, body);
}

static bool load_feature(struct recording_file *file, struct cursor body)
{
	uint64_t feature = cursor_u64(&body);

	/* The list ends with an empty one, whose number depends on the version of perf. */
	return feature >= FEATURE_LIMIT || !body.left ||
	       feature_decode((unsigned)feature, body, &file->description);
}

static bool load_update(struct recording_file *file, struct cursor body)
{
	uint64_t kind = cursor_u64(&body);
	uint64_t number = map_get(&file->event_by_id, cursor_u64(&body)).number;
	const char *name = kind == EVENT_UPDATE_NAME && number ? cursor_string(&body) : "";

	if (*name)
		file->description.events.items[number - 1].name =
			intern(&file->description.strings, name);
	return !body.failed;
}

static bool is_ordinary(uint32_t type)
{
	return type < RECORD_FIRST_OF_TOOLS || type == RECORD_FINISHED_ROUND ||
	       type == RECORD_BUILD_ID;
}

static struct tacho_error *load_records(struct recording_file *file, struct record_stream *stream,
					bool *whole)
{
	for (struct stored_record stored;;) {
		TRY(record_stream_next(stream, &stored));
		if (!stored.bytes)
			return NULL;
		if (is_ordinary(stored.header.type)) {
			record_stream_put_back(stream, &stored);
			return NULL;
		}
		if (stored.header.type == RECORD_ATTR)
			TRY(load_attr(file, stored_body(&stored)));
		else if (stored.header.type == RECORD_FEATURE)
			*whole &= load_feature(file, stored_body(&stored));
		else if (stored.header.type == RECORD_EVENT_UPDATE)
			*whole &= load_update(file, stored_body(&stored));
	}
}

struct tacho_error *preamble_load(struct recording_file *file, struct record_stream *stream,
				  const struct notices *notices)
{
	bool whole = true;

	stream->tracing_data = &file->description.tracing_data;
	struct tacho_error *error = load_records(file, stream, &whole);

	if (error && tacho_error_errno(error) != EBADMSG)
		return error;
	whole &= !error;
	tacho_error_free(error);
	if (!file->description.events.count)
		return not_a_recording("the recording's list of events is damaged or cut off");
	if (!whole)
		notice(notices, "the description at the start of %s is damaged or cut off",
		       file->path);
	return recording_file_name_events(file);
}
