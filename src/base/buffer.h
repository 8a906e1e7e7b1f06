/* Growable bytes. Failure to allocate is sticky, so check once after a series of additions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

struct buffer {
	uint8_t *bytes;
	size_t size, capacity;
	bool failed;
};

void buffer_deinit(struct buffer *buffer);
bool buffer_grow(struct buffer *buffer, size_t room);

/* Returns where the next `room` bytes may be written, without counting them; NULL on failure. */
static inline void *buffer_reserve(struct buffer *buffer, size_t room)
{
	if (buffer->capacity - buffer->size <= room && !buffer_grow(buffer, room))
		return NULL;
	return buffer->bytes + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	void *end = buffer_reserve(buffer, size);

	if (end && size) {
		memcpy(end, bytes, size);
		buffer->size += size;
	}
}

#define BUFFER_WRITER(name, type)                                  \
	static inline void name(struct buffer *buffer, type value) \
	{                                                          \
		buffer_add(buffer, &value, sizeof(value));         \
	}
BUFFER_WRITER(buffer_char, char)
BUFFER_WRITER(buffer_u8, uint8_t)
BUFFER_WRITER(buffer_u32, uint32_t)
BUFFER_WRITER(buffer_u64, uint64_t)
#undef BUFFER_WRITER

/* Adds the text without its terminator. */
static inline void buffer_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_fill(struct buffer *buffer, char byte, size_t count);
void buffer_uleb(struct buffer *buffer, uint64_t value);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
/* Overwrites bytes that were added earlier. */
void buffer_patch(struct buffer *buffer, size_t offset, const void *bytes, size_t size);
void buffer_drop_front(struct buffer *buffer, size_t size);
/* The contents as a terminated string, valid until the next change; "" after a failure. */
const char *buffer_string(struct buffer *buffer);

static inline struct tacho_error *buffer_error(const struct buffer *buffer)
{
	return buffer->failed ? error_no_memory() : NULL;
}

#define scoped_buffer __attribute__((cleanup(buffer_deinit))) struct buffer
