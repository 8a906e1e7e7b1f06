/* The lines of a text file or pipe. */
#include "input/line_reader.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/text.h"

#define CHUNK (128 * KIB)
#define LONGEST_LINE (64 * MIB)

void line_reader_close(struct line_reader *reader)
{
	source_close(&reader->source);
	buffer_deinit(&reader->text);
	buffer_deinit(&reader->utf16);
}

struct tacho_error *line_error(const struct line_reader *reader, const char *format, ...)
{
	char cause[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	return error_new(EBADMSG, "cannot read %s: line %lu %s", reader->source.path,
			 reader->number, cause);
}

static void add_utf8(struct buffer *out, uint32_t c)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned following = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);

	buffer_u8(out, (uint8_t)(leads[following] | c >> (6 * following)));
	while (following--)
		buffer_u8(out, 0x80 | ((c >> (6 * following)) & 0x3f));
}

static uint32_t unit_at(const struct line_reader *reader, size_t at)
{
	const uint8_t *bytes = reader->utf16.bytes + at;
	bool is_big = reader->encoding == ENCODING_UTF16_BIG;

	return bytes[is_big] | (uint32_t)bytes[!is_big] << 8;
}

/* Part of a character waits for the next read. */
static void convert_utf16(struct line_reader *reader)
{
	size_t at = 0;

	for (; at + 2 <= reader->utf16.size; at += 2) {
		uint32_t c = unit_at(reader, at);

		if ((c & 0xfc00) == 0xd800) {
			if (at + 4 > reader->utf16.size)
				break;
			if ((unit_at(reader, at + 2) & 0xfc00) == 0xdc00) {
				at += 2;
				c = 0x10000 + ((c & 0x3ff) << 10) + (unit_at(reader, at) & 0x3ff);
			}
		}
		add_utf8(&reader->text, c);
	}
	buffer_drop_front(&reader->utf16, at);
}

static struct tacho_error *read_more(struct line_reader *reader)
{
	if (!reader->offset && memcmp(reader->source.start, "\xff\xfe", 2) == 0)
		reader->encoding = ENCODING_UTF16_LITTLE;
	if (!reader->offset && memcmp(reader->source.start, "\xfe\xff", 2) == 0)
		reader->encoding = ENCODING_UTF16_BIG;
	if (reader->next && !reader->is_looking_ahead) {
		buffer_drop_front(&reader->text, reader->next);
		reader->next = 0;
	}
	struct buffer *raw = reader->encoding ? &reader->utf16 : &reader->text;
	void *room = buffer_reserve(raw, CHUNK);

	if (!room || !buffer_reserve(&reader->text, 1))
		return error_no_memory();
	ssize_t got = source_read(&reader->source, room, CHUNK, reader->offset);

	if (got < 0 && errno != EBADMSG)
		return source_read_error(&reader->source, errno);
	reader->is_damaged = got < 0;
	got = MAX(got, 0);
	raw->size += (size_t)got;
	reader->offset += (size_t)got;
	reader->is_drained = !got;
	if (reader->encoding)
		convert_utf16(reader);
	return buffer_error(&reader->text);
}

/* Carriage returns alone break lines only if the first chunk has no line feed. */
static struct tacho_error *choose_line_break(struct line_reader *reader)
{
	struct buffer *text = &reader->text;

	do
		TRY(read_more(reader));
	while (!reader->is_drained && text->size < CHUNK && !memchr(text->bytes, '\n', text->size));
	reader->line_break =
		!memchr(text->bytes, '\n', text->size) && memchr(text->bytes, '\r', text->size)
			? '\r'
			: '\n';
	return NULL;
}

static struct span without_padding(struct span line)
{
	/* 0x1a is the end-of-file mark of DOS. */
	while (line.start < line.end &&
	       (is_blank(line.end[-1]) || line.end[-1] == '\r' || line.end[-1] == 0x1a))
		line.end--;
	/* Files that were joined have a mark each. */
	while (span_take_prefix(&line, BYTE_ORDER_MARK))
		continue;
	return line;
}

struct tacho_error *line_reader_next(struct line_reader *reader)
{
	if (!reader->line_break)
		TRY(choose_line_break(reader));
	reader->number++;
	for (size_t searched = 0;;) {
		const char *start = (const char *)reader->text.bytes + reader->next;
		size_t size = reader->text.size - reader->next;
		const char *end = memchr(start + searched, reader->line_break, size - searched);

		if ((end ? (size_t)(end - start) : size) > LONGEST_LINE)
			return error_advise(
				line_error(reader, "is longer than %zu MiB", LONGEST_LINE / MIB),
				"give folded stacks, `perf script` text or a file of `tacho "
				"record`");
		if (end || reader->is_drained) {
			size = reader->is_damaged && !end ? 0 : size;
			reader->is_at_end = !size;
			reader->is_unfinished |= size && !end;
			reader->number -= !size;
			reader->next += end ? (size_t)(end - start) + 1 : size;
			reader->line = without_padding((struct span){ start, end ?: start + size });
			return NULL;
		}
		searched = size;
		TRY(read_more(reader));
	}
}

void line_reader_rewind(struct line_reader *reader)
{
	reader->next = reader->number = 0;
	reader->is_looking_ahead = reader->is_at_end = reader->is_unfinished = false;
}
