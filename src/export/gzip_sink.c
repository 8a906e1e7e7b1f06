/* Bytes on their way to a sink, through gzip. */
#include "export/gzip_sink.h"

#include "base/numbers.h"

enum {
	CHUNK = 64 * KIB,
	WITH_GZIP_HEADER = 16,
	USUAL_MEMORY_LEVEL = 8,
};

struct tacho_error *gzip_sink_init(struct gzip_sink *gzip, struct sink *sink)
{
	*gzip = (struct gzip_sink){ .sink = sink };
	return deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
			    USUAL_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK
		       ? NULL
		       : error_no_memory();
}

void gzip_sink_deinit(struct gzip_sink *gzip)
{
	deflateEnd(&gzip->stream);
	buffer_deinit(&gzip->plain);
}

static struct tacho_error *pack(struct gzip_sink *gzip, int flush)
{
	struct buffer *out = &gzip->sink->text;
	z_stream *stream = &gzip->stream;

	TRY(buffer_error(&gzip->plain));
	stream->next_in = gzip->plain.bytes;
	stream->avail_in = (uInt)gzip->plain.size;
	do {
		stream->next_out = buffer_reserve(out, CHUNK);
		stream->avail_out = CHUNK;
		if (deflate(stream, flush) == Z_STREAM_ERROR)
			return error_no_memory();
		out->size += CHUNK - stream->avail_out;
		TRY(sink_flush_if_full(gzip->sink));
	} while (!stream->avail_out);
	gzip->plain.size = 0;
	return NULL;
}

struct tacho_error *gzip_sink_flush_if_full(struct gzip_sink *gzip)
{
	return gzip->plain.size >= CHUNK ? pack(gzip, Z_NO_FLUSH) : NULL;
}

struct tacho_error *gzip_sink_finish(struct gzip_sink *gzip)
{
	return pack(gzip, Z_FINISH);
}
