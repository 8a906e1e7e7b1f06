/* One reader's own file in a directory recording. */
#include "recorder/outlet.h"

#include "recording/compress.h"

struct tacho_error *outlet_open(struct writer *writer, size_t number, int compression_level,
				struct outlet **out)
{
	struct outlet *outlet = *out = calloc(1, sizeof(*outlet));

	if (!outlet)
		return error_no_memory();
	if (compression_level)
		TRY(compressor_new(compression_level, &outlet->compressor));
	return part_open(&outlet->part, writer, number, outlet->compressor);
}

void outlet_free(struct outlet *outlet)
{
	if (!outlet)
		return;
	part_close(&outlet->part);
	compressor_free(outlet->compressor);
	free(outlet);
}

struct tacho_error *outlet_write(struct outlet *outlet, const struct buffer *records,
				 size_t *stored)
{
	uint64_t before = outlet->part.size;

	*stored = 0;
	TRY(buffer_error(records));
	TRY(records->size ? part_write(&outlet->part, records->bytes, records->size) : NULL);
	*stored = outlet->part.size - before;
	return NULL;
}
