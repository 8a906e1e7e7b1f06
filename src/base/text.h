/* Untrusted names as harmless text. */
#pragma once

#include "base/buffer.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool same_string(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* For sorting an array of strings. */
static inline int compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The length of the UTF-8 character at `text`, or 0 if it is malformed or the terminator. */
size_t text_decode(const char *text, uint32_t *code_point);
/* Adds `text` with control characters and malformed UTF-8 spelled as \n, \t or \xNN. */
void text_add_printable(struct buffer *out, const char *text);
/* Adds `text` as a quoted JSON string. */
void text_add_json(struct buffer *out, const char *text);
/* Both, for a viewer that shows the string as it is. */
void text_add_printable_json(struct buffer *out, const char *text);

static inline void text_add_json_or_null(struct buffer *out, const char *text)
{
	if (text)
		text_add_json(out, text);
	else
		buffer_text(out, "null");
}

struct number_text {
	char text[32];
};

struct number_text grouped(uint64_t number); /* 1,234,567 */
