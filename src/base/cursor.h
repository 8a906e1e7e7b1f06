/*
 * Bounds-checked reading. Failure is sticky, so check once per record and in loop conditions.
 * Nothing allocates, so signal handlers can use it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .left = size };
}

static inline bool cursor_has_more(const struct cursor *c)
{
	return c->left && !c->failed;
}

static inline const void *cursor_take(struct cursor *c, uint64_t count, size_t width)
{
	size_t bytes;

	if (c->failed || __builtin_mul_overflow(count, width, &bytes) || bytes > c->left ||
	    !c->at) {
		c->failed = true;
		return NULL;
	}
	const void *start = c->at;

	c->at += bytes;
	c->left -= bytes;
	return start;
}

/* A cursor over the next `size` bytes, which `c` moves past. */
static inline struct cursor cursor_split(struct cursor *c, uint64_t size)
{
	const void *start = cursor_take(c, size, 1);

	return (struct cursor){ .at = start, .left = start ? size : 0, .failed = !start };
}

/* Gives zeros on failure. */
static inline void cursor_copy(struct cursor *c, void *out, size_t size)
{
	const void *start = cursor_take(c, 1, size);

	if (start)
		memcpy(out, start, size);
	else
		memset(out, 0, size);
}

#define CURSOR_READER(name, type)                      \
	static inline type name(struct cursor *c)      \
	{                                              \
		type value;                            \
		cursor_copy(c, &value, sizeof(value)); \
		return value;                          \
	}
CURSOR_READER(cursor_u8, uint8_t)
CURSOR_READER(cursor_u16, uint16_t)
CURSOR_READER(cursor_u32, uint32_t)
CURSOR_READER(cursor_u64, uint64_t)
#undef CURSOR_READER

static inline uint64_t cursor_leb128(struct cursor *c, bool is_signed)
{
	uint64_t value = 0;
	unsigned shift = 0;
	uint8_t byte;

	do {
		byte = cursor_u8(c);
		if (shift < 64) {
			value |= (uint64_t)(byte & 0x7f) << shift;
			shift += 7;
		}
	} while (byte & 0x80);
	if (is_signed && shift < 64 && (byte & 0x40))
		value |= UINT64_MAX << shift;
	return value;
}

static inline uint64_t cursor_uleb(struct cursor *c)
{
	return cursor_leb128(c, false);
}

static inline int64_t cursor_sleb(struct cursor *c)
{
	return (int64_t)cursor_leb128(c, true);
}

/* A string with its terminator; "" on failure. */
static inline const char *cursor_string(struct cursor *c)
{
	const char *text =
		c->at ? cursor_take(c, strnlen((const char *)c->at, c->left) + 1, 1) : NULL;

	c->failed |= !text;
	return text ? text : "";
}
