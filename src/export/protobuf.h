/* Writes the wire format of protocol buffers. */
#pragma once

#include "base/buffer.h"

/* Leaves out a zero, which readers assume. */
void protobuf_number(struct buffer *out, unsigned field, uint64_t value);
void protobuf_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size);
/* Moves a message, or numbers packed with buffer_uleb(), into `out`, and leaves `inner` empty. */
void protobuf_nest(struct buffer *out, unsigned field, struct buffer *inner);
