/* The debug sections of an image, which may be compressed. */
#include "symbol/debug_section.h"

#include <lzma.h>

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "symbol/lazy_section.h"

#define LARGEST_UNPACKED (256 * MIB)

void *debug_section_load(const struct elf_image *elf, const char *name, size_t *size)
{
	scoped(lazy_section_deinit) struct lazy_section section = { 0 };

	lazy_section_open(&section, elf, name);
	*size = lazy_section_fetch_all(&section).left;
	return section.has_chunk || section.expanded == *size ? take(section.bytes) : NULL;
}

struct elf_image *debug_section_unpack_symbols(const struct elf_image *elf)
{
	const size_t step = 64 * KIB;
	lzma_stream stream = LZMA_STREAM_INIT;
	scoped_memory void *packed = debug_section_load(elf, ".gnu_debugdata", &stream.avail_in);
	scoped_buffer image = { 0 };

	if (!packed)
		return NULL;
	lzma_ret status = lzma_stream_decoder(&stream, LARGEST_UNPACKED, 0);

	stream.next_in = packed;
	while (status == LZMA_OK && image.size <= LARGEST_UNPACKED &&
	       (stream.next_out = buffer_reserve(&image, step))) {
		stream.avail_out = step;
		status = lzma_code(&stream, LZMA_FINISH);
		image.size += step - stream.avail_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END ? elf_open_memory(image.bytes, image.size) : NULL;
}
