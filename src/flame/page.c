/* Puts the data into the page: deflated, and in base64, which no name can break out of. */
#include "flame/page.h"

#include <zlib.h>

#include "base/scoped.h"

#define DATA_MARK "@PROFILE@"

/* Made from src/web by cmake/EmbedPage.cmake. */
extern const char web_page[];

static void add_base64(struct buffer *out, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t left = size - at;
		uint32_t group = (uint32_t)bytes[at] << 16 | (left > 1 ? bytes[at + 1] << 8 : 0) |
				 (left > 2 ? bytes[at + 2] : 0);
		char text[] = { digits[group >> 18], digits[group >> 12 & 63],
				digits[group >> 6 & 63], digits[group & 63] };

		if (left < 3)
			memset(text + 1 + left, '=', 3 - left);
		buffer_add(out, text, sizeof(text));
	}
}

static struct tacho_error *add_packed(struct buffer *out, const struct buffer *data)
{
	uLongf size = compressBound(data->size);
	scoped_memory uint8_t *packed = malloc(size);

	if (!packed || data->failed ||
	    compress2(packed, &size, data->bytes, data->size, Z_BEST_SPEED) != Z_OK)
		return error_no_memory();
	add_base64(out, packed, size);
	return NULL;
}

struct tacho_error *flame_write_page(const struct flame_graph *graph,
				     const struct page_options *options, struct sink *sink)
{
	const char *mark = strstr(web_page, DATA_MARK);
	scoped_buffer data = { 0 };

	TRY(page_add_description(graph, options, &data));
	buffer_char(&data, '\0');
	TRY(page_add_numbers(graph, &data));
	buffer_add(&sink->text, web_page, (size_t)(mark - web_page));
	TRY(add_packed(&sink->text, &data));
	buffer_text(&sink->text, mark + strlen(DATA_MARK));
	return NULL;
}
