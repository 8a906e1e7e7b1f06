/* Bytes on their way to a sink, through gzip. */
#pragma once

#include <zlib.h>

#include "export/sink.h"

/* A zeroed one can be released. It must stay where it is. */
struct gzip_sink {
	struct buffer plain; /* for the caller to append to */
	struct sink *sink;
	z_stream stream;
};

struct tacho_error *gzip_sink_init(struct gzip_sink *gzip, struct sink *sink);
void gzip_sink_deinit(struct gzip_sink *gzip);
struct tacho_error *gzip_sink_flush_if_full(struct gzip_sink *gzip);
struct tacho_error *gzip_sink_finish(struct gzip_sink *gzip);
