/* Growable bytes. */
#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/setback.h"

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}

bool buffer_grow(struct buffer *buffer, size_t room)
{
	if (!buffer->failed && room < SIZE_MAX / 4) {
		size_t capacity = MAX(2 * buffer->capacity, buffer->size + room + 64);
		uint8_t *bytes = realloc(buffer->bytes, capacity);

		if (bytes) {
			buffer->bytes = bytes;
			buffer->capacity = capacity;
			return true;
		}
		setback_note();
	}
	buffer->failed = true;
	return false;
}

void buffer_fill(struct buffer *buffer, char byte, size_t count)
{
	void *end = buffer_reserve(buffer, count);

	if (end) {
		memset(end, byte, count);
		buffer->size += count;
	}
}

void buffer_uleb(struct buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_u8(buffer, (uint8_t)(value | 0x80));
	buffer_u8(buffer, (uint8_t)value);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t room = 128;;) {
		char *end = buffer_reserve(buffer, room);
		va_list args;

		if (!end)
			return;
		va_start(args, format);
		int length = vsnprintf(end, room + 1, format, args);
		va_end(args);
		if (length < 0) {
			buffer->failed = true;
			return;
		}
		if ((size_t)length <= room) {
			buffer->size += (size_t)length;
			return;
		}
		room = (size_t)length;
	}
}

void buffer_patch(struct buffer *buffer, size_t offset, const void *bytes, size_t size)
{
	if (!buffer->failed)
		memcpy(buffer->bytes + offset, bytes, size);
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
	if (!size)
		return;
	buffer->size -= size;
	memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

const char *buffer_string(struct buffer *buffer)
{
	char *end = buffer_reserve(buffer, 0);

	if (!end || buffer->failed)
		return "";
	*end = '\0';
	return (const char *)buffer->bytes;
}
