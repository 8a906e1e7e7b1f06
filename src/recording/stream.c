/* The records of a file's data section. */
#include "recording/stream.h"

#include "recording/swap.h"

#define READ_SIZE (256 * KIB)
#define LARGEST_EXPANSION (1024 * MIB)

void record_stream_deinit(struct record_stream *stream)
{
	buffer_deinit(&stream->stored.bytes);
	buffer_deinit(&stream->expanded.bytes);
	expander_deinit(&stream->expander);
}

static size_t unused(const struct byte_window *window)
{
	return window->bytes.size - window->used;
}

static void slide(struct byte_window *window)
{
	buffer_drop_front(&window->bytes, window->used);
	window->used = 0;
}

uint64_t record_stream_offset(const struct record_stream *stream)
{
	return stream->source.data.offset + stream->consumed - unused(&stream->stored);
}

struct tacho_error *record_stream_excuse_damage(const struct record_stream *stream,
						struct tacho_error *error,
						const struct notices *notices)
{
	if (!error || tacho_error_errno(error) != EBADMSG)
		return error;
	notice(notices, "%s is damaged near byte %lu: %s; the rest is left out",
	       stream->source.path, record_stream_offset(stream), tacho_error_message(error));
	tacho_error_free(error);
	return NULL;
}

static inline void count(const struct record_stream *stream, uint32_t type, int step)
{
	if (stream->by_type)
		stream->by_type[type < RECORD_TYPES_COUNTED ? type : 0] += step;
}

/* Leaves out->bytes NULL if the window holds no whole record. */
static inline struct tacho_error *take_record(const struct record_stream *stream,
					      struct byte_window *window, struct stored_record *out)
{
	bool swaps = stream->source.swapped && !window->is_put_back;

	out->bytes = NULL;
	if (unused(window) < sizeof(out->header))
		return NULL;
	memcpy(&out->header, window->bytes.bytes + window->used, sizeof(out->header));
	if (swaps)
		swap_record_header(&out->header);
	if (out->header.size < sizeof(out->header))
		return error_new(EBADMSG, "a record is shorter than its header");
	if (unused(window) >= out->header.size) {
		out->bytes = window->bytes.bytes + window->used;
		if (swaps)
			swap_record(stream->source.swapped, &out->header,
				    window->bytes.bytes + window->used);
		window->used += out->header.size;
		window->is_put_back = false;
		count(stream, out->header.type, 1);
	}
	return NULL;
}

static uint64_t left_to_read(const struct record_stream *stream)
{
	return stream->source.data.size - stream->consumed;
}

static struct tacho_error *read_more(struct record_stream *stream)
{
	struct record_source *source = &stream->source;
	size_t size = MIN(READ_SIZE, left_to_read(stream));

	slide(&stream->stored);
	void *room = buffer_reserve(&stream->stored.bytes, size);

	if (!room)
		return error_no_memory();
	ssize_t got = source_read(source, room, size, source->data.offset + stream->consumed);

	if (got < 0 && errno == EBADMSG)
		return source_read_error(source, errno);
	if (got < 0 || (!got && !source->is_pipe))
		return error_os(got ? errno : ENODATA, "cannot read %s", source->path);
	if (!got)
		source->data.size = stream->consumed;
	stream->stored.bytes.size += (size_t)got;
	stream->consumed += (size_t)got;
	return NULL;
}

static struct tacho_error *cut_off(const struct record_stream *stream)
{
	return stream->source.is_cut ? NULL : error_new(EBADMSG, "the last record is cut off");
}

static struct tacho_error *take_stored(struct record_stream *stream, struct stored_record *out)
{
	for (;;) {
		TRY(take_record(stream, &stream->stored, out));
		if (out->bytes)
			return NULL;
		if (!left_to_read(stream))
			return unused(&stream->stored) || unused(&stream->expanded)
				       ? cut_off(stream)
				       : NULL;
		TRY(read_more(stream));
	}
}

/* Takes what lies after a record, outside the record's size. `kept` may be NULL. */
static struct tacho_error *take_payload(struct record_stream *stream, uint64_t size,
					struct buffer *kept)
{
	struct byte_window *window = &stream->stored;

	for (;;) {
		size_t buffered = MIN(size, unused(window));

		if (kept)
			buffer_add(kept, window->bytes.bytes + window->used, buffered);
		window->used += buffered;
		size -= buffered;
		if (!kept && !stream->source.is_pipe) {
			uint64_t skipped = MIN(size, left_to_read(stream));

			stream->consumed += skipped;
			size -= skipped;
		}
		if (!size)
			return kept ? buffer_error(kept) : NULL;
		if (!left_to_read(stream))
			return cut_off(stream);
		TRY(read_more(stream));
	}
}

void record_stream_put_back(struct record_stream *stream, const struct stored_record *record)
{
	struct byte_window *window =
		stream->last_was_expanded ? &stream->expanded : &stream->stored;

	window->used -= record->header.size;
	window->is_put_back = true;
	count(stream, record->header.type, -1);
}

/* One step at a time, since a record of 64 KiB can stand for gigabytes. */
static struct tacho_error *expand_more(struct record_stream *stream)
{
	slide(&stream->expanded);
	size_t before = stream->expanded.bytes.size;

	TRY(expander_step(&stream->expander, &stream->packed, &stream->expanded.bytes,
			  &stream->is_expanding));
	stream->expansion += stream->expanded.bytes.size - before;
	return stream->expansion <= LARGEST_EXPANSION
		       ? NULL
		       : error_new(EBADMSG, "a compressed record expands to more than 1 GiB");
}

struct tacho_error *record_stream_next(struct record_stream *stream, struct stored_record *out)
{
	for (;;) {
		TRY(take_record(stream, &stream->expanded, out));
		stream->last_was_expanded = out->bytes != NULL;
		if (out->bytes)
			return NULL;
		if (stream->is_expanding) {
			TRY(expand_more(stream));
			continue;
		}
		TRY(take_stored(stream, out));
		if (!out->bytes || out->header.type < RECORD_TRACING_DATA)
			return NULL;
		struct cursor body = stored_body(out);

		if (out->header.type == RECORD_AUXTRACE) {
			TRY(take_payload(stream, cursor_u64(&body), NULL));
			continue;
		}
		if (out->header.type == RECORD_TRACING_DATA) {
			TRY(take_payload(stream, cursor_u32(&body), stream->tracing_data));
			continue;
		}
		if (out->header.type == RECORD_COMPRESSED2)
			body = cursor_split(&body, cursor_u64(&body));
		else if (out->header.type != RECORD_COMPRESSED)
			return NULL;
		if (body.failed)
			return error_new(EBADMSG, "a compressed record is shorter than it says");
		stream->packed = body;
		stream->expansion = 0;
		stream->is_expanding = true;
	}
}
