/* Writes the wire format of protocol buffers. */
#include "export/protobuf.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_SIZED = 2,
};

void protobuf_number(struct buffer *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	buffer_uleb(out, field << 3 | WIRE_VARINT);
	buffer_uleb(out, value);
}

void protobuf_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size)
{
	buffer_uleb(out, field << 3 | WIRE_SIZED);
	buffer_uleb(out, size);
	buffer_add(out, bytes, size);
}

void protobuf_nest(struct buffer *out, unsigned field, struct buffer *inner)
{
	protobuf_bytes(out, field, inner->bytes, inner->size);
	out->failed |= inner->failed;
	inner->size = 0;
}
