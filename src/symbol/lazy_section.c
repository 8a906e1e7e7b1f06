/* A debug section that is read piece by piece. */
#include "symbol/lazy_section.h"

#include <stdio.h>
#include <zlib.h>
#include <zstd.h>

#include "base/numbers.h"
#include "base/scoped.h"
#include "base/setback.h"

#define CHUNK (16 * KIB)

enum {
	COMPRESSED_BY_ZSTD = 2
};

struct expander {
	z_stream zlib;
	ZSTD_DStream *zstd; /* NULL for zlib */
	size_t used, filled;
	uint8_t input[4 * CHUNK];
};

static void stop_expanding(struct lazy_section *section)
{
	struct expander *expander = take(section->expander);

	if (expander && expander->zstd)
		ZSTD_freeDStream(expander->zstd);
	else if (expander)
		inflateEnd(&expander->zlib);
	free(expander);
}

void lazy_section_deinit(struct lazy_section *section)
{
	stop_expanding(section);
	free(section->bytes);
	free(section->has_chunk);
	*section = (struct lazy_section){ 0 };
}

static bool read_stored(struct lazy_section *section, void *out, size_t size)
{
	if (size > section->stored_size ||
	    !elf_read(section->elf, section->file_offset, out, size) ||
	    !elf_is_unchanged(section->elf))
		return false;
	section->file_offset += size;
	section->stored_size -= size;
	return true;
}

static bool read_header(struct lazy_section *section, bool is_old_style, Elf64_Chdr *out)
{
	uint32_t words[3];

	if (section->elf->is_64_bit && !is_old_style)
		return read_stored(section, out, sizeof(*out));
	if (!read_stored(section, words, sizeof(words)))
		return false;
	*out = is_old_style ? (Elf64_Chdr){ .ch_type = ELFCOMPRESS_ZLIB,
					    .ch_size = __builtin_bswap32(words[2]) }
			    : (Elf64_Chdr){ .ch_type = words[0], .ch_size = words[1] };
	return true;
}

static void *allocate_for_zlib(void *context, unsigned count, unsigned size)
{
	(void)context;
	return setback_if_null(reallocarray(NULL, count, size));
}

static bool start_expanding(struct lazy_section *section, bool is_old_style)
{
	Elf64_Chdr header;

	/* Real sections shrink far less, so a larger claim is not worth the memory. */
	if (!read_header(section, is_old_style, &header) ||
	    header.ch_size > 1024 * section->stored_size)
		return false;
	struct expander *expander = section->expander =
		setback_if_null(calloc(1, sizeof(*expander)));

	section->size = header.ch_size;
	if (!expander)
		return false;
	expander->zlib.zalloc = allocate_for_zlib;
	if (header.ch_type == COMPRESSED_BY_ZSTD)
		expander->zstd = setback_if_null(ZSTD_createDStream());
	return expander->zstd ||
	       (header.ch_type == ELFCOMPRESS_ZLIB && inflateInit(&expander->zlib) == Z_OK);
}

void lazy_section_open(struct lazy_section *section, const struct elf_image *elf, const char *name)
{
	const Elf64_Shdr *current = elf_section(elf, name);
	char old_name[64];

	snprintf(old_name, sizeof(old_name), ".z%s", name + 1);
	const Elf64_Shdr *header = current ?: elf_section(elf, old_name);

	*section = (struct lazy_section){ .elf = elf };
	if (!header || header->sh_size > minus(elf->size, header->sh_offset))
		return;
	section->file_offset = header->sh_offset;
	section->size = section->stored_size = header->sh_size;
	bool is_plain = current && !(header->sh_flags & SHF_COMPRESSED);

	if (is_plain)
		section->has_chunk =
			setback_if_null(calloc(section->size / CHUNK + 1, sizeof(bool)));
	bool is_refused = !is_plain && !start_expanding(section, !current);

	if (is_plain ? section->has_chunk != NULL : !is_refused)
		section->bytes = setback_if_null(calloc(section->size + 1, 1));
	if (!section->bytes)
		lazy_section_deinit(section);
	section->is_refused = is_refused;
}

/* False if it got nowhere. */
static bool expand_some(struct lazy_section *section, size_t end)
{
	struct expander *expander = section->expander;

	if (expander->used == expander->filled) {
		expander->used = 0;
		expander->filled = MIN(sizeof(expander->input), section->stored_size);
		if (!read_stored(section, expander->input, expander->filled))
			return false;
	}
	ZSTD_inBuffer in = { expander->input, expander->filled, expander->used };
	ZSTD_outBuffer out = { section->bytes, end, section->expanded };
	z_stream *zlib = &expander->zlib;
	bool ok;

	if (expander->zstd) {
		ok = !ZSTD_isError(ZSTD_decompressStream(expander->zstd, &out, &in));
	} else {
		zlib->next_in = expander->input + in.pos;
		zlib->avail_in = (uInt)(in.size - in.pos);
		zlib->next_out = section->bytes + out.pos;
		zlib->avail_out = (uInt)MIN(end - out.pos, 1024 * MIB);
		ok = inflate(zlib, Z_NO_FLUSH) == Z_OK;
		in.pos = (size_t)(zlib->next_in - expander->input);
		out.pos = (size_t)(zlib->next_out - section->bytes);
	}
	ok &= in.pos > expander->used || out.pos > section->expanded;
	expander->used = in.pos;
	section->expanded = out.pos;
	return ok;
}

static void read_chunks(struct lazy_section *section, size_t offset, size_t end)
{
	for (size_t chunk = offset / CHUNK; chunk * CHUNK < end; chunk++) {
		size_t start = chunk * CHUNK;

		if (section->has_chunk[chunk])
			continue;
		while (chunk * CHUNK < end && !section->has_chunk[chunk])
			section->has_chunk[chunk++] = true;
		size_t size = MIN(chunk * CHUNK, section->size) - start;

		if (!elf_read(section->elf, section->file_offset + start, section->bytes + start,
			      size) ||
		    !elf_is_unchanged(section->elf))
			memset(section->bytes + start, 0, size);
		chunk--;
	}
}

struct cursor lazy_section_fetch(struct lazy_section *section, uint64_t offset, uint64_t size)
{
	if (offset >= section->size)
		return cursor_over(NULL, 0);
	size_t end = offset + MIN(size, section->size - offset);

	if (section->has_chunk)
		read_chunks(section, offset, end);
	while (section->expander && section->expanded < end)
		if (!expand_some(section, MIN(align_up(end, 4 * CHUNK), section->size)))
			stop_expanding(section);
	return cursor_over(section->bytes + offset, end - offset);
}

void lazy_section_fetch_string(struct lazy_section *section, const char *text)
{
	const size_t step = 256;

	for (size_t at = (uintptr_t)text - (uintptr_t)section->bytes; at < section->size;
	     at += step) {
		struct cursor piece = lazy_section_fetch(section, at, step);

		if (!piece.at || memchr(piece.at, 0, piece.left))
			return;
	}
}
