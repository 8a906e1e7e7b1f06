/* One reader's own file in a directory recording. */
#include "recorder/lane.h"

#include "recording/compress.h"

struct tacho_error *lane_open(struct writer *writer, size_t number, int compression_level,
			      struct lane **out)
{
	struct lane *lane = *out = calloc(1, sizeof(*lane));

	if (!lane)
		return error_no_memory();
	if (compression_level)
		TRY(compressor_new(compression_level, &lane->compressor));
	return part_open(&lane->part, writer, number, lane->compressor);
}

void lane_free(struct lane *lane)
{
	if (!lane)
		return;
	part_close(&lane->part);
	compressor_free(lane->compressor);
	free(lane);
}

struct tacho_error *lane_write(struct lane *lane, const struct buffer *records, size_t *stored)
{
	uint64_t before = lane->part.size;

	*stored = 0;
	TRY(buffer_error(records));
	TRY(records->size ? part_write(&lane->part, records->bytes, records->size) : NULL);
	*stored = lane->part.size - before;
	return NULL;
}
