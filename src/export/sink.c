/* Text on its way to a descriptor. */
#include "export/sink.h"

#include "base/numbers.h"

struct tacho_error *sink_flush(struct sink *sink)
{
	struct buffer *text = &sink->text;

	TRY(buffer_error(text));
	if (text->size && sink->before_writing)
		take(sink->before_writing)(sink);
	for (size_t done = 0; done < text->size;) {
		ssize_t put =
			TEMP_FAILURE_RETRY(write(sink->fd, text->bytes + done, text->size - done));

		if (put < 0)
			return error_advise(error_os(errno, "cannot write to %s", sink->name),
					    "free some space, or send the output elsewhere");
		done += (size_t)put;
	}
	text->size = 0;
	return NULL;
}

struct tacho_error *sink_flush_if_full(struct sink *sink)
{
	return sink->text.size >= 64 * KIB ? sink_flush(sink) : NULL;
}
