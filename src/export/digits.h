/* Numbers as text, for output in which printf would take most of the time. */
#pragma once

#include "base/buffer.h"
#include "base/numbers.h"

enum {
	WIDEST_NUMBER = 24
};

/* Writes `count` digits that end at `end`. */
static inline void put_decimal(char *end, uint64_t value, size_t count)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";

	for (; count >= 2; count -= 2, value /= 100)
		memcpy(end -= 2, pairs + 2 * (value % 100), 2);
	if (count)
		end[-1] = (char)('0' + value % 10);
}

/* Gives the end of a number of that many digits, after its padding; NULL on failure. */
static inline char *add_room_for_number(struct buffer *out, size_t count, size_t width,
					char padding)
{
	char *room = buffer_reserve(out, WIDEST_NUMBER);

	if (!room)
		return NULL;
	memset(room, padding, WIDEST_NUMBER);
	out->size += MAX(count, width);
	return room + MAX(count, width);
}

/* These align it to the right of `width` columns, at most WIDEST_NUMBER. */
static inline void add_padded_decimal(struct buffer *out, uint64_t value, size_t width,
				      char padding)
{
	size_t count = 1;

	for (uint64_t limit = 10; count < 20 && value >= limit; limit *= 10)
		count++;
	char *end = add_room_for_number(out, count, width, padding);

	if (end)
		put_decimal(end, value, count);
}

static inline void add_decimal(struct buffer *out, uint64_t value, size_t width)
{
	add_padded_decimal(out, value, width, ' ');
}

static inline void add_signed(struct buffer *out, int64_t value, size_t width)
{
	if (value >= 0)
		add_decimal(out, (uint64_t)value, width);
	else
		buffer_printf(out, "%*ld", (int)width, value);
}

static inline void add_hex(struct buffer *out, uint64_t value, size_t width)
{
	size_t count = (size_t)(67 - __builtin_clzll(value | 1)) / 4;
	char *end = add_room_for_number(out, count, width, ' ');

	for (; end && count; count--, value >>= 4)
		*--end = "0123456789abcdef"[value & 15];
}

/* As a string, since many readers of JSON keep only 53 bits of a number. */
static inline void add_json_address(struct buffer *out, uint64_t value)
{
	buffer_text(out, "\"0x");
	add_hex(out, value, 0);
	buffer_char(out, '"');
}
