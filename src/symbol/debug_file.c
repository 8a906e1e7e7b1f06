/* Separate debug files. */
#include "symbol/debug_file.h"

#include <limits.h>

#include "base/checksum.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/scoped.h"

struct debug_link {
	const char *name; /* NULL if there is no link */
	uint32_t checksum;
};

static bool has_checksum(const struct elf_image *file, uint32_t expected)
{
	uint8_t block[32 * KIB];
	uint32_t crc = 0;

	for (uint64_t offset = 0; offset < file->size; offset += sizeof(block)) {
		size_t size = MIN(sizeof(block), file->size - offset);

		if (!elf_read(file, offset, block, size))
			return false;
		crc = checksum(crc, block, size);
	}
	return crc == expected;
}

/* An absolute link counts from the container's root, and not from ours. */
static int open_under(const char *root, struct buffer *path)
{
	int fd = file_open_regular(buffer_string(path));
	char target[PATH_MAX] = "";

	if (fd >= 0 || !*root || readlink(buffer_string(path), target, sizeof(target) - 1) <= 0 ||
	    *target != '/')
		return fd;
	path->size = 0;
	buffer_printf(path, "%s%s", root, target);
	return file_open_regular(buffer_string(path));
}

/* Empties `path` for the next try. */
static struct elf_image *try_path(const struct elf_image *elf, const struct debug_link *link,
				  const char *root, struct buffer *path)
{
	scoped(elf_release) struct elf_image *debug = elf_open(open_under(root, path));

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
		debug = try_path(elf, link, root, &path);
	}
	for (size_t i = 0; !debug && link->name && i < COUNT_OF(places); i++) {
		buffer_printf(&path, "%s%s%.*s%s%s", root, places[i].before, directory_length,
			      own_path, places[i].after, link->name);
		debug = try_path(elf, link, root, &path);
	}
	return debug;
}

struct elf_image *debug_file_find(const struct elf_image *elf, const char *root, const char *path)
{
	const Elf64_Shdr *header = elf_section(elf, ".gnu_debuglink");
	size_t size = header ? header->sh_size : 0;
	scoped_memory void *section = header ? elf_load(elf, header->sh_offset, size) : NULL;
	struct cursor c = cursor_over(section, size);
	struct debug_link link = { .name = cursor_string(&c) };

	cursor_take(&c, 3 - strlen(link.name) % 4, 1);
	link.checksum = cursor_u32(&c);
	if (c.failed)
		link.name = NULL;
	struct elf_image *debug = find_under(elf, &link, root, path);

	return debug || !*root ? debug : find_under(elf, &link, "", path);
}
