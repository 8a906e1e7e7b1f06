/* Separate debug files, and the debug sections of any image. */
#include "symbol/debug_file.h"

#include <zlib.h>
#include <zstd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/scoped.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

enum {
	COMPRESSED_BY_ZSTD = 2
};

struct debug_link {
	const char *name; /* NULL if there is no link */
	uint32_t checksum;
};

static bool has_checksum(const struct elf_image *file, uint32_t expected)
{
	uint8_t block[32 * KIB];
	uLong crc = 0;

	for (uint64_t offset = 0; offset < file->size; offset += sizeof(block)) {
		size_t size = MIN(sizeof(block), file->size - offset);

		if (!elf_read(file, offset, block, size))
			return false;
		crc = crc32(crc, block, (uInt)size);
	}
	return crc == expected;
}

/* Empties `path` for the next try. */
static struct elf_image *try_path(const struct elf_image *elf, const struct debug_link *link,
				  struct buffer *path)
{
	scoped(elf_release) struct elf_image *debug =
		elf_open(file_open_regular(buffer_string(path)));

	path->size = 0;
	/* A link may have the very name of the file that it is in. */
	if (!debug || (debug->status.st_ino == elf->status.st_ino &&
		       debug->status.st_dev == elf->status.st_dev))
		return NULL;
	return (elf->build_id.size ? build_id_equal(&elf->build_id, &debug->build_id)
				   : has_checksum(debug, link->checksum))
		       ? take(debug)
		       : NULL;
}

static struct elf_image *find_under(const struct elf_image *elf, const struct debug_link *link,
				    const char *root, const char *own_path)
{
	static const struct {
		const char *before, *after;
	} places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_DIRECTORY, "" } };
	int directory_length = (int)(file_base_name(own_path) - own_path);
	struct elf_image *debug = NULL;
	scoped_buffer path = { 0 };

	if (elf->build_id.size >= 2) {
		char id[BUILD_ID_TEXT_SIZE];

		build_id_format(&elf->build_id, id);
		buffer_printf(&path, "%s" DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", root, id,
			      id + 2);
		debug = try_path(elf, link, &path);
	}
	for (size_t i = 0; !debug && link->name && i < COUNT_OF(places); i++) {
		buffer_printf(&path, "%s%s%.*s%s%s", root, places[i].before, directory_length,
			      own_path, places[i].after, link->name);
		debug = try_path(elf, link, &path);
	}
	return debug;
}

struct elf_image *debug_file_find(const struct elf_image *elf, const char *root, const char *path)
{
	size_t size = 0;
	scoped_memory void *section = debug_section_load(elf, ".gnu_debuglink", &size);
	struct cursor c = cursor_over(section, size);
	struct debug_link link = { .name = cursor_string(&c) };

	cursor_take(&c, 3 - strlen(link.name) % 4, 1);
	link.checksum = cursor_u32(&c);
	if (c.failed)
		link.name = NULL;
	struct elf_image *debug = find_under(elf, &link, root, path);

	return debug || !*root ? debug : find_under(elf, &link, "", path);
}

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
