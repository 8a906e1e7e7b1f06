/* The records with which the pipe form describes itself. */
#include "recording/preamble.h"

#include "recording/features.h"

enum {
	LARGEST_BODY = (UINT16_MAX & ~7) - sizeof(struct perf_event_header),
	MOST_IDS = (LARGEST_BODY - WRITTEN_ATTR_SIZE) / sizeof(uint64_t),
	/* An empty feature with this number tells perf 6.1 that there are no more. */
	END_OF_FEATURES = 32,
};

static void add_padded(struct buffer *out, const struct buffer *bytes)
{
	out->failed |= bytes->failed;
	buffer_add(out, bytes->bytes, bytes->size);
	buffer_fill(out, 0, align_up(bytes->size, 8) - bytes->size);
}

/* Leaves out what no record can hold. */
static void add_record(struct buffer *out, uint32_t type, const struct buffer *body)
{
	struct perf_event_header header = {
		.type = type, .size = (uint16_t)(sizeof(header) + align_up(body->size, 8))
	};

	if (body->size > LARGEST_BODY)
		return;
	buffer_add(out, &header, sizeof(header));
	add_padded(out, body);
}

static void add_attr(struct buffer *out, const struct described_event *event)
{
	scoped_buffer body = { 0 };

	attr_encode(&event->attr, &body);
	buffer_add(&body, event->ids.items, MIN(event->ids.count, MOST_IDS) * sizeof(uint64_t));
	add_record(out, RECORD_ATTR, &body);
}

/* The feature that has the names can be too long for a record. */
static void add_name(struct buffer *out, const struct described_event *event)
{
	scoped_buffer body = { 0 };

	if (!event->ids.count)
		return;
	buffer_u64(&body, EVENT_UPDATE_NAME);
	buffer_u64(&body, event->ids.items[0]);
	buffer_add(&body, event->name, strlen(event->name) + 1);
	add_record(out, RECORD_EVENT_UPDATE, &body);
}

static void add_feature(struct buffer *out, unsigned feature, const struct description *description)
{
	scoped_buffer body = { 0 };

	buffer_u64(&body, feature);
	if (feature == END_OF_FEATURES || feature_encode(feature, description, &body))
		add_record(out, RECORD_FEATURE, &body);
}

/* The data lies after its record, outside the record's size. */
static void add_tracing_data(struct buffer *out, const struct buffer *data)
{
	scoped_buffer body = { 0 };

	if (!data->size)
		return;
	buffer_u32(&body, (uint32_t)align_up(data->size, 8));
	add_record(out, RECORD_TRACING_DATA, &body);
	add_padded(out, data);
}

struct tacho_error *preamble_encode(const struct description *description, struct buffer *out)
{
	buffer_text(out, FILE_MAGIC);
	buffer_u64(out, PIPE_HEADER_SIZE);
	array_each(event, &description->events) {
		/* Ids only tell events apart. */
		if (event->ids.count > MOST_IDS && description->events.count > 1)
			return error_advise(
				error_new(E2BIG,
					  "%s is open %zu times, and a pipe can describe only %d",
					  event->name, event->ids.count, MOST_IDS),
				"record to a file, or record one event or fewer threads");
		add_attr(out, event);
	}
	for (unsigned feature = FEATURE_HOSTNAME; feature <= END_OF_FEATURES; feature++)
		if (feature_is_early(feature))
			add_feature(out, feature, description);
	add_tracing_data(out, &description->tracing_data);
	array_each(event, &description->events)
		add_name(out, event);
	return buffer_error(out);
}
