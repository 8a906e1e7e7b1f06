/* A piece of a line of text, which is not terminated. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
	const char *start, *end;
};

static inline struct span span_of(const char *text)
{
	return (struct span){ text, text + strlen(text) };
}

static inline size_t span_size(struct span span)
{
	return (size_t)(span.end - span.start);
}

static inline bool span_is_empty(struct span span)
{
	return span.start == span.end;
}

static inline bool span_is(struct span span, const char *text)
{
	return span_size(span) == strlen(text) && memcmp(span.start, text, strlen(text)) == 0;
}

static inline const char *span_find(struct span span, const char *text)
{
	return memmem(span.start, span_size(span), text, strlen(text));
}

static inline bool span_has(struct span span, const char *text)
{
	return span_find(span, text);
}

/* These two remove the text if it is there, and say whether it was. */
static inline bool span_take_prefix(struct span *span, const char *text)
{
	size_t size = strlen(text);

	if (span_size(*span) < size || memcmp(span->start, text, size) != 0)
		return false;
	span->start += size;
	return true;
}

static inline bool span_take_suffix(struct span *span, const char *text)
{
	size_t size = strlen(text);

	if (span_size(*span) < size || memcmp(span->end - size, text, size) != 0)
		return false;
	span->end -= size;
	return true;
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline struct span span_trimmed(struct span span)
{
	while (span.start < span.end && is_blank(*span.start))
		span.start++;
	while (span.start < span.end && is_blank(span.end[-1]))
		span.end--;
	return span;
}

/* These two remove a word. The second also removes the blanks before it. */
static inline struct span span_take_word(struct span *span)
{
	while (span->start < span->end && is_blank(*span->start))
		span->start++;
	const char *start = span->start;

	while (span->start < span->end && !is_blank(*span->start))
		span->start++;
	return (struct span){ start, span->start };
}

static inline struct span span_take_last_word(struct span *span)
{
	struct span word = { span->end, span->end };

	while (word.start > span->start && !is_blank(word.start[-1]))
		word.start--;
	for (span->end = word.start; span->end > span->start && is_blank(span->end[-1]);)
		span->end--;
	return word;
}

/* These two want nothing but digits, and a value that fits. */
static inline bool span_decimal(struct span span, uint64_t *out)
{
	uint64_t value = 0;

	for (const char *at = span.start; at < span.end; at++)
		if (*at < '0' || *at > '9' || __builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *at - '0', &value))
			return false;
	*out = value;
	return !span_is_empty(span);
}

static inline bool span_hex(struct span span, uint64_t *out)
{
	uint64_t value = 0;

	for (const char *at = span.start; at < span.end; at++) {
		if ((*at < '0' || *at > '9') && (*at < 'a' || *at > 'f'))
			return false;
		value = value << 4 | (uint64_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
	}
	*out = value;
	return !span_is_empty(span) && span_size(span) <= 16;
}
