/* Untrusted text in output that a spreadsheet may open. */
#include "export/separated.h"

#include "base/numbers.h"
#include "base/text.h"

/* In some locales the full-width forms count too. Tabs and returns have been escaped. */
static bool starts_formula(const char *text)
{
	static const char *const starts[] = { "=",	"+",	  "-",	    "@",
					      "\uff1d", "\uff0b", "\uff0d", "\uff20" };

	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (starts_with(text, starts[i]))
			return true;
	return false;
}

/* The first of `choices` that is no part of the separator. */
static char apart_from(const char *separator, const char *choices)
{
	return (char)(choices[strspn(choices, separator)] ?: *choices);
}

void separated_guard(struct buffer *out, size_t start, const char *separator)
{
	scoped_buffer copy = { 0 };
	bool starts_cell = true;

	if (!separator || out->size <= start)
		return;
	buffer_add(&copy, out->bytes + start, out->size - start);
	out->size = start;
	for (const char *at = buffer_string(&copy); *at;) {
		size_t length = starts_with(at, separator) ? strlen(separator) : *at == '\n';

		if (length) {
			buffer_add(out, at, length);
			at += length;
			starts_cell = true;
			continue;
		}
		if (starts_cell && starts_formula(at + strspn(at, " ")))
			buffer_char(out, apart_from(separator, "'_?"));
		buffer_char(out, (char)(*at == '"' ? apart_from(separator, "_.?") : *at));
		starts_cell = false;
		at++;
	}
	out->failed |= copy.failed;
}

void separated_add_cell(struct buffer *out, const char *text, const char *separator)
{
	size_t start = out->size, length = strlen(separator);
	scoped_buffer printable = { 0 };

	text_add_printable(&printable, text);
	size_t size = printable.size;

	/* The cell's end could make an early separator together with the one that follows. */
	buffer_text(&printable, separator);
	const char *whole = buffer_string(&printable);

	for (size_t at = 0; at < size && !printable.failed;) {
		bool is_separator = starts_with(whole + at, separator);

		buffer_char(out, (char)(is_separator ? apart_from(separator, "._?") : whole[at]));
		at += is_separator ? length : 1;
	}
	out->failed |= printable.failed;
	separated_guard(out, start, separator);
}
