/* The debug sections of an image, which may be compressed. */
#include "symbol/debug_section.h"

#include <zlib.h>
#include <zstd.h>

#include "base/scoped.h"

enum {
	COMPRESSED_BY_ZSTD = 2
};

static void *expand(struct cursor stored, size_t *size)
{
	Elf64_Chdr header;

	cursor_copy(&stored, &header, sizeof(header));
	/* Real sections shrink far less, so a larger claim is not worth the memory. */
	if (stored.failed || header.ch_size / 1024 > stored.left)
		return NULL;
	scoped_memory uint8_t *plain = malloc(header.ch_size + 1);
	uLongf plain_size = header.ch_size;

	*size = header.ch_size;
	if (plain && header.ch_type == ELFCOMPRESS_ZLIB &&
	    uncompress(plain, &plain_size, stored.at, stored.left) == Z_OK && plain_size == *size)
		return take(plain);
	if (plain && header.ch_type == COMPRESSED_BY_ZSTD &&
	    ZSTD_decompress(plain, *size, stored.at, stored.left) == *size)
		return take(plain);
	return NULL;
}

void *debug_section_load(const struct elf_image *elf, const char *name, size_t *size)
{
	const Elf64_Shdr *section = elf_section(elf, name);
	scoped_memory void *stored =
		section ? elf_load(elf, section->sh_offset, section->sh_size) : NULL;

	if (!stored)
		return NULL;
	*size = section->sh_size;
	return section->sh_flags & SHF_COMPRESSED ? expand(cursor_over(stored, *size), size)
						  : take(stored);
}
