/* The bytes that a gzipped source stands for. */
#include "recording/gzip.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/numbers.h"

#define GZIP_MAGIC "\x1f\x8b\x08"
#define WITH_GZIP_HEADER (MAX_WBITS + 16)

struct gzip_reader {
	struct record_source packed;
	uint64_t consumed;
	z_stream stream;
	bool is_between_members;
	int failure; /* an errno */
	uint8_t input[64 * KIB];
};

bool gzip_starts(const struct record_source *source)
{
	return source->start_size >= strlen(GZIP_MAGIC) &&
	       memcmp(source->start, GZIP_MAGIC, strlen(GZIP_MAGIC)) == 0;
}

struct gzip_reader *gzip_reader_new(const struct record_source *packed)
{
	struct gzip_reader *reader = calloc(1, sizeof(*reader));

	if (!reader || inflateInit2(&reader->stream, WITH_GZIP_HEADER) != Z_OK) {
		free(reader);
		return NULL;
	}
	reader->packed = *packed;
	return reader;
}

void gzip_reader_free(struct gzip_reader *reader)
{
	if (reader)
		inflateEnd(&reader->stream);
	free(reader);
}

/* False at the end, and on failure. */
static bool refill(struct gzip_reader *reader)
{
	ssize_t got = source_read(&reader->packed, reader->input, sizeof(reader->input),
				  reader->consumed);

	if (got < 0 || (!got && !reader->is_between_members))
		reader->failure = got ? errno : EBADMSG;
	if (got <= 0)
		return false;
	reader->consumed += (size_t)got;
	reader->stream.next_in = reader->input;
	reader->stream.avail_in = (uInt)got;
	return true;
}

static void inflate_some(struct gzip_reader *reader)
{
	z_stream *stream = &reader->stream;

	/* Archivers pad with zeros. */
	for (; reader->is_between_members && stream->avail_in && !*stream->next_in;
	     stream->avail_in--)
		stream->next_in++;
	if (reader->is_between_members && !stream->avail_in)
		return;
	int status = inflate(stream, Z_NO_FLUSH);

	reader->is_between_members = status == Z_STREAM_END;
	if (status == Z_STREAM_END)
		inflateReset(stream);
	else if (status != Z_OK && status != Z_BUF_ERROR)
		reader->failure = status == Z_MEM_ERROR ? ENOMEM : EBADMSG;
}

ssize_t gzip_read(struct gzip_reader *reader, void *out, size_t size)
{
	z_stream *stream = &reader->stream;

	stream->next_out = out;
	stream->avail_out = (uInt)MIN(size, 1024 * MIB);
	while (size && !reader->failure) {
		inflate_some(reader);
		if (stream->next_out != out)
			return stream->next_out - (uint8_t *)out;
		if (!reader->failure && !stream->avail_in && !refill(reader))
			break;
	}
	errno = reader->failure;
	return reader->failure ? -1 : 0;
}

struct source_position gzip_position(const struct gzip_reader *reader)
{
	return source_position(&reader->packed, reader->consumed - reader->stream.avail_in);
}
