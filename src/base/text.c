/* Untrusted names as harmless text. */
#include "base/text.h"

#include <stdio.h>

size_t text_decode(const char *text, uint32_t *code_point)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;

	*code_point = bytes[0];
	if (bytes[0] < 0x80)
		return bytes[0] != 0;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t value = bytes[0] & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
		return 0;
	*code_point = value;
	return length;
}

/* Includes Unicode's line separators and the marks that reorder the text around them. */
static bool is_control(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

void text_add_printable(struct buffer *out, const char *text)
{
	const char *unwritten = text;

	while (*text) {
		uint32_t c;

		if (*text >= ' ' && *text <= '~') {
			text++;
			continue;
		}
		size_t length = text_decode(text, &c);

		if (length && !is_control(c)) {
			text += length;
			continue;
		}
		buffer_add(out, unwritten, (size_t)(text - unwritten));
		if (c == '\n' || c == '\t')
			buffer_text(out, c == '\n' ? "\\n" : "\\t");
		else
			buffer_printf(out, "\\x%02x", (uint8_t)*text);
		unwritten = ++text;
	}
	buffer_text(out, unwritten);
}

void text_add_json(struct buffer *out, const char *text)
{
	buffer_char(out, '"');
	while (*text) {
		uint32_t c;
		size_t length = text_decode(text, &c);

		if (!length)
			buffer_text(out, "\\ufffd");
		else if (c == '"' || c == '\\')
			buffer_printf(out, "\\%c", *text);
		else if (is_control(c))
			buffer_printf(out, "\\u%04x", c);
		else
			buffer_add(out, text, length);
		text += length ? length : 1;
	}
	buffer_char(out, '"');
}

void text_add_printable_json(struct buffer *out, const char *text)
{
	scoped_buffer printable = { 0 };

	text_add_printable(&printable, text);
	text_add_json(out, buffer_string(&printable));
	out->failed |= printable.failed;
}

struct number_text grouped(uint64_t number)
{
	struct number_text result;
	char digits[24], *at = result.text;
	int count = snprintf(digits, sizeof(digits), "%lu", number);

	for (int i = 0; i < count; i++) {
		if (i && (count - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	*at = '\0';
	return result;
}
