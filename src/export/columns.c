/* Names and numbers that fit the columns of a terminal. */
#include "export/columns.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"

#define ELLIPSIS "..."

void columns_set_locale(void)
{
	setlocale(LC_CTYPE, "C.UTF-8");
}

/* Steps over one character of printable text. One that the locale does not know may be wide. */
static size_t step(const char **text)
{
	uint32_t c;

	*text += text_decode(*text, &c) ?: 1;
	int width = c < 0x80 ? 1 : wcwidth((wchar_t)c);

	return width < 0 ? 2 : (size_t)width;
}

static size_t measure(const char *text)
{
	size_t width = 0;

	while (*text)
		width += step(&text);
	return width;
}

size_t columns_of(const char *name)
{
	scoped_buffer text = { 0 };

	text_add_printable(&text, name);
	return measure(buffer_string(&text));
}

/*
 * Keeps `kept_depth` levels of angle brackets. False if they do not pair up, as in operator<.
 * Those around the type in Rust's <Type as Trait>::method hold no arguments, and stay.
 */
static bool elide_arguments(const char *name, size_t kept_depth, struct buffer *out)
{
	size_t depth = 0;
	bool in_type = *name == '<';

	out->size = 0;
	buffer_add(out, name, in_type);
	for (const char *at = name + in_type; *at; at++) {
		if (*at == '>' && !depth && in_type)
			in_type = false;
		else if (*at == '>' && !depth--)
			return false;
		if (depth <= kept_depth)
			buffer_char(out, *at);
		if (*at == '<' && depth++ == kept_depth)
			buffer_text(out, "..");
	}
	return !depth;
}

/* From the last `::` on, but for the one before Rust's `<arguments>`. */
static const char *last_part(const char *text)
{
	const char *part = text;

	for (const char *at = text; (at = strstr(at, "::")); at += strlen("::"))
		if (at[strlen("::")] != '<')
			part = at;
	return part;
}

/* The end says most, so it gets two thirds, or as much as a function's own name needs. */
static size_t add_without_middle(struct buffer *out, const char *text, size_t width)
{
	size_t room = width - MIN(width, strlen(ELLIPSIS)), left = measure(text), head = 0;
	const char *own = last_part(text);
	size_t most_head = own == text ? room / 3 : MIN(room / 3, minus(room, measure(own)));
	const char *at = text;

	for (const char *next = at; *at; at = next) {
		size_t character = step(&next);

		if (head + character > most_head)
			break;
		head += character;
	}
	buffer_add(out, text, (size_t)(at - text));
	buffer_text(out, ELLIPSIS);
	for (left -= head; head + left > room;)
		left -= step(&at);
	buffer_text(out, at);
	return head + strlen(ELLIPSIS) + left;
}

size_t columns_add(struct buffer *out, const char *name, size_t width)
{
	scoped_buffer whole = { 0 };
	scoped_buffer elided = { 0 };

	text_add_printable(&whole, name);
	const char *text = buffer_string(&whole);

	for (size_t depth = 2; depth-- && measure(text) > width;)
		text = elide_arguments(buffer_string(&whole), depth, &elided)
			       ? buffer_string(&elided)
			       : buffer_string(&whole);
	out->failed |= whole.failed || elided.failed;
	if (measure(text) > width)
		return add_without_middle(out, text, width);
	buffer_text(out, text);
	return measure(text);
}

void align_left(struct buffer *out, size_t start, size_t width)
{
	buffer_fill(out, ' ', minus(start + width, out->size));
}

void align_right(struct buffer *out, size_t start, size_t width)
{
	size_t length = out->size - start, gap = minus(width, length);

	buffer_fill(out, ' ', gap);
	if (gap && !out->failed) {
		memmove(out->bytes + start + gap, out->bytes + start, length);
		memset(out->bytes + start, ' ', gap);
	}
}

PRINTF_LIKE(1) static struct number_text formatted(const char *format, ...)
{
	struct number_text result;
	va_list args;

	va_start(args, format);
	vsnprintf(result.text, sizeof(result.text), format, args);
	va_end(args);
	return result;
}

struct number_text duration_text(uint64_t nanoseconds)
{
	return nanoseconds >= SECOND ? formatted("%.2f s", (double)nanoseconds / 1e9)
				     : formatted("%.1f ms", (double)nanoseconds / 1e6);
}

struct number_text size_text(uint64_t bytes)
{
	return bytes >= 1000000 ? formatted("%.1f MB", (double)bytes / 1e6)
				: formatted("%.1f kB", (double)bytes / 1e3);
}

struct number_text share_text(uint64_t part, uint64_t whole)
{
	return part && percent(part, whole) < 0.005 ? formatted("<0.01%%")
						    : formatted("%.2f%%", percent(part, whole));
}

void add_counted(struct buffer *out, uint64_t count, const char *noun)
{
	buffer_printf(out, "%s %s%s", grouped(count).text, noun, count == 1 ? "" : "s");
}

size_t add_wrapped(struct buffer *out, const char *text, size_t width, const char *indent)
{
	scoped_buffer printable = { 0 };
	size_t used = 0, lines = 1;

	text_add_printable(&printable, text);
	for (char *rest = (char *)buffer_string(&printable); rest && *rest;) {
		const char *word = strsep(&rest, " ");

		if (used && used + columns_of(word) + (lines > 1 ? strlen(indent) : 0) > width) {
			buffer_printf(out, "\n%s", indent);
			used = 0;
			lines++;
		}
		buffer_printf(out, "%s%s", used ? " " : "", word);
		used += columns_of(word) + 1;
	}
	buffer_char(out, '\n');
	return lines;
}

void add_wrapped_lines(struct buffer *out, struct buffer *lines, size_t width)
{
	for (char *rest = (char *)buffer_string(lines); !lines->failed && rest && *rest;)
		add_wrapped(out, strsep(&rest, "\n"), width, "  ");
	out->failed |= lines->failed;
}
