/* zstd, for records and for the trailer. */
#include "recording/compress.h"

#include <zstd.h>

#include "recording/format.h"

struct zstd_compressor {
	struct compressor interface;
	ZSTD_CCtx *stream;
};

static struct tacho_error *compression_error(size_t code)
{
	return error_new(EIO, "cannot compress: %s", ZSTD_getErrorName(code));
}

/* Flushes the piece, so that no compressed record expands to more than one piece. */
static struct tacho_error *pack_piece(ZSTD_CCtx *stream, ZSTD_inBuffer piece, struct buffer *out)
{
	for (size_t unflushed = 1; unflushed;) {
		struct perf_event_header header = { .type = RECORD_COMPRESSED };
		uint8_t *record = buffer_reserve(out, UINT16_MAX);

		if (!record)
			return error_no_memory();
		ZSTD_outBuffer output = { record, UINT16_MAX, sizeof(header) };

		unflushed = ZSTD_compressStream2(stream, &output, &piece, ZSTD_e_flush);
		if (ZSTD_isError(unflushed))
			return compression_error(unflushed);
		header.size = (uint16_t)output.pos;
		memcpy(record, &header, sizeof(header));
		if (output.pos > sizeof(header))
			out->size += output.pos;
	}
	return NULL;
}

static struct tacho_error *pack_records(struct compressor *compressor, const void *records,
					size_t size, struct buffer *out)
{
	const size_t piece_size = COMPRESSED_RECORD_EXPANSION / 2;

	for (size_t done = 0; done < size; done += piece_size) {
		ZSTD_inBuffer piece = { (const uint8_t *)records + done,
					MIN(size - done, piece_size), 0 };

		TRY(pack_piece(((struct zstd_compressor *)compressor)->stream, piece, out));
	}
	return NULL;
}

static struct tacho_error *pack_whole(struct compressor *compressor, const void *bytes, size_t size,
				      struct buffer *out)
{
	size_t bound = ZSTD_compressBound(size);
	void *room = buffer_reserve(out, bound);

	if (!room)
		return error_no_memory();
	size_t packed = ZSTD_compress(room, bound, bytes, size, compressor->level);

	if (ZSTD_isError(packed))
		return compression_error(packed);
	out->size += packed;
	return NULL;
}

struct tacho_error *compressor_new(int level, struct compressor **out)
{
	struct zstd_compressor *compressor = malloc(sizeof(*compressor));

	if (!compressor)
		return error_no_memory();
	*compressor =
		(struct zstd_compressor){ { pack_records, pack_whole, level }, ZSTD_createCCtx() };
	*out = &compressor->interface;
	if (!compressor->stream)
		return error_no_memory();
	size_t code = ZSTD_CCtx_setParameter(compressor->stream, ZSTD_c_compressionLevel, level);

	return ZSTD_isError(code) ? compression_error(code) : NULL;
}

void compressor_free(struct compressor *compressor)
{
	if (compressor)
		ZSTD_freeCCtx(((struct zstd_compressor *)compressor)->stream);
	free(compressor);
}

struct tacho_error *expander_step(struct expander *expander, struct cursor *input,
				  struct buffer *out, bool *has_more)
{
	const size_t step = 256 * KIB;
	ZSTD_inBuffer in = { input->at, input->left, 0 };
	ZSTD_outBuffer output = { buffer_reserve(out, step), step, 0 };

	expander->stream = expander->stream ?: ZSTD_createDCtx();
	if (!output.dst || !expander->stream)
		return error_no_memory();
	size_t code = ZSTD_decompressStream(expander->stream, &output, &in);

	if (ZSTD_isError(code))
		return error_new(EBADMSG, "compressed data is damaged (%s)",
				 ZSTD_getErrorName(code));
	cursor_take(input, in.pos, 1);
	out->size += output.pos;
	*has_more = in.pos < in.size || output.pos == step;
	return NULL;
}

struct tacho_error *expander_feed(struct expander *expander, struct cursor input, size_t limit,
				  struct buffer *out)
{
	bool has_more = true;

	for (size_t start = out->size; has_more;) {
		if (out->size - start > limit)
			return error_new(EBADMSG, "compressed data expands to more than %zu bytes",
					 limit);
		TRY(expander_step(expander, &input, out, &has_more));
	}
	return NULL;
}

void expander_deinit(struct expander *expander)
{
	ZSTD_freeDCtx(expander->stream);
	expander->stream = NULL;
}
