/* The records of a file's data section. */
#include "recording/stream.h"

#include "base/file.h"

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
	return stream->file->data.offset + stream->consumed - unused(&stream->stored);
}

/* Leaves out->bytes NULL if the window holds no whole record. */
static struct tacho_error *take_record(struct byte_window *window, struct stored_record *out)
{
	out->bytes = NULL;
	if (unused(window) < sizeof(out->header))
		return NULL;
	memcpy(&out->header, window->bytes.bytes + window->used, sizeof(out->header));
	if (out->header.size < sizeof(out->header))
		return error_new(EBADMSG, "a record is shorter than its header");
	if (unused(window) >= out->header.size) {
		out->bytes = window->bytes.bytes + window->used;
		window->used += out->header.size;
	}
	return NULL;
}

static struct tacho_error *take_stored(struct record_stream *stream, struct stored_record *out)
{
	const struct recording_file *file = stream->file;
	struct buffer *bytes = &stream->stored.bytes;

	for (;;) {
		size_t size = MIN(READ_SIZE, file->data.size - stream->consumed);

		TRY(take_record(&stream->stored, out));
		if (out->bytes || (!size && (!unused(&stream->stored) || file->is_cut)))
			return NULL;
		if (!size)
			return error_new(EBADMSG, "the last record is cut off");
		slide(&stream->stored);
		if (!buffer_reserve(bytes, size))
			return error_no_memory();
		if (!file_read_at(file->fd, bytes->bytes + bytes->size, size,
				  file->data.offset + stream->consumed))
			return error_os(errno, "cannot read %s", file->path);
		bytes->size += size;
		stream->consumed += size;
	}
}

static void skip(struct record_stream *stream, uint64_t size)
{
	size_t buffered = MIN(size, unused(&stream->stored));

	stream->stored.used += buffered;
	stream->consumed += MIN(size - buffered, stream->file->data.size - stream->consumed);
}

struct tacho_error *record_stream_next(struct record_stream *stream, struct stored_record *out)
{
	for (;;) {
		TRY(take_record(&stream->expanded, out));
		if (out->bytes)
			return NULL;
		TRY(take_stored(stream, out));
		if (!out->bytes)
			return NULL;
		struct cursor body = cursor_over(out->bytes + sizeof(out->header),
						 out->header.size - sizeof(out->header));

		/* A hardware trace lies after its record, outside the record's size. */
		if (out->header.type == RECORD_AUXTRACE)
			skip(stream, cursor_u64(&body));
		if (out->header.type == RECORD_COMPRESSED2)
			body = cursor_split(&body, cursor_u64(&body));
		else if (out->header.type != RECORD_COMPRESSED)
			return NULL;
		slide(&stream->expanded);
		TRY(expander_feed(&stream->expander, body, LARGEST_EXPANSION,
				  &stream->expanded.bytes));
	}
}
