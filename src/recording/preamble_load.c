/* Reads the records with which the pipe form describes itself. */
#include "recording/preamble_load.h"

#include "event/generic.h"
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
	const char *kept = *name ? intern(&file->description.strings, name) : NULL;

	if (kept)
		file->description.events.items[number - 1].name = kept;
	return !body.failed;
}

/* perf up to 3.10 names events so, by their config alone. */
static bool load_event_type(struct recording_file *file, struct cursor body)
{
	uint64_t config = cursor_u64(&body);
	const char *name = cursor_string(&body);

	array_each(event, &file->description.events)
		if (*name && !event->name && event->attr.config == config &&
		    !generic_event_name(&event->attr)) {
			event->name = intern(&file->description.strings, name);
			break;
		}
	return !body.failed;
}

/* simpleperf opens events on further threads and CPUs as it goes. */
static bool load_event_ids(struct recording_file *file, struct cursor body)
{
	for (uint64_t count = cursor_u64(&body); count && !body.failed; count--) {
		uint64_t event = cursor_u64(&body), id = cursor_u64(&body);

		body.failed = body.failed || event >= file->description.events.count ||
			      !map_put_number(&file->event_by_id, id, event + 1);
	}
	return !body.failed;
}

/* An ID_INDEX is of no use here: it gives the ring of each id, and not its event. */
static struct tacho_error *load_record(struct recording_file *file,
				       const struct stored_record *stored,
				       const struct notices *notices, bool *whole)
{
	struct cursor body = stored_body(stored);

	switch (stored->header.type) {
	case RECORD_ATTR:
		return load_attr(file, body);
	case RECORD_FEATURE:
		*whole &= load_feature(file, body);
		break;
	case RECORD_EVENT_UPDATE:
		*whole &= load_update(file, body);
		break;
	case RECORD_EVENT_TYPE:
		*whole &= load_event_type(file, body);
		break;
	case RECORD_SIMPLEPERF_EVENT_IDS:
		*whole &= load_event_ids(file, body);
		break;
	case RECORD_BUILD_ID:
		*whole &= feature_decode(FEATURE_BUILD_ID,
					 cursor_over(stored->bytes, stored->header.size),
					 &file->description);
		break;
	case RECORD_AUXTRACE_INFO:
		if (!file->has_hardware_trace)
			notice(notices,
			       "%s has a hardware trace, which is skipped; `perf script --itrace` "
			       "decodes it",
			       file->path);
		file->has_hardware_trace = true;
		break;
	default:
		break;
	}
	return NULL;
}

struct tacho_error *preamble_follow(struct recording_file *file, const struct stored_record *stored,
				    const struct notices *notices, uint64_t *malformed)
{
	bool whole = true;

	/* Only a pipe's events are announced by records. */
	if (stored->header.type == RECORD_ATTR && file->form != FORM_PIPE)
		return NULL;
	struct tacho_error *error = load_record(file, stored, notices, &whole);

	*malformed += !whole || error;
	if (error && tacho_error_errno(error) != EBADMSG)
		return error;
	tacho_error_free(error);
	return recording_file_name_events(file);
}

static bool is_ordinary(uint32_t type)
{
	return type < RECORD_FIRST_OF_TOOLS || type == RECORD_FINISHED_ROUND;
}

static struct tacho_error *load_records(struct recording_file *file, struct record_stream *stream,
					const struct notices *notices, bool *whole)
{
	for (struct stored_record stored;;) {
		TRY(record_stream_next(stream, &stored));
		if (!stored.bytes)
			return NULL;
		if (is_ordinary(stored.header.type)) {
			record_stream_put_back(stream, &stored);
			return NULL;
		}
		TRY(load_record(file, &stored, notices, whole));
	}
}

struct tacho_error *preamble_load(struct recording_file *file, struct record_stream *stream,
				  const struct notices *notices)
{
	bool whole = true;

	stream->tracing_data = &file->description.tracing_data;
	struct tacho_error *error = load_records(file, stream, notices, &whole);

	if (error && tacho_error_errno(error) != EBADMSG)
		return error;
	whole &= !error;
	tacho_error_free(error);
	if (!file->description.events.count)
		return not_a_recording("the recording's list of events is damaged or cut off");
	if (!whole)
		notice(notices,
		       "the description at the start of %s is damaged or cut off, before byte %lu",
		       file->path, record_stream_offset(stream));
	return recording_file_name_events(file);
}
