/* Finds the very file that a process mapped. */
#include "process/locate.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "base/text.h"
#include "process/memory.h"
#include "process/vdso32.h"
#include "system/maps.h"
#include "system/threads.h"

enum {
	LARGEST_IMAGE_IN_MEMORY = 1 << 30,
	SMALLEST_PAGE = 4 * KIB,
	FARTHEST_HEADER = 256 * MIB /* of a member, from its code */
};

struct search {
	struct identity identity;
	uint64_t mapped_at; /* on CLOCK_REALTIME */
	int pid;
	const struct tacho_mmap *mmap;
	struct plain_file *plain; /* NULL if members are not sought */
};

enum route {
	BY_PATH,
	BY_DESCRIPTOR,
	AS_RUNNING_PROGRAM
};

static bool is_same_inode(const struct search *search, int fd, const struct stat *status,
			  enum route route)
{
	const struct identity *wanted = &search->identity;
	long generation = 0;

	/* Overlays and subvolumes give stat() a device other than the one in the record. */
	if (status->st_ino != wanted->inode ||
	    (route != BY_PATH && status->st_dev != makedev(wanted->major, wanted->minor)))
		return false;
	return !wanted->inode_generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (uint32_t)generation == (uint32_t)wanted->inode_generation;
}

static bool is_as_mapped(const struct search *search, const struct stat *status, enum route route)
{
	const struct identity *wanted = &search->identity;

	if (timespec_ns(status->st_ctim) <= search->mapped_at)
		return true;
	/* Unlinking moves that time too, as does the link that perf makes into its cache. And a
	 * program cannot be written to while it runs. */
	return (!status->st_nlink || (status->st_nlink > 1 && path_is_packaged(wanted->path)) ||
		route == AS_RUNNING_PROGRAM) &&
	       timespec_ns(status->st_mtim) <= search->mapped_at;
}

/* A member can be mapped only if it starts at a page. */
static struct elf_image *find_member(const struct search *search, int fd)
{
	const struct tacho_mmap *mmap = search->mmap;
	uint64_t top = mmap->file_offset & -SMALLEST_PAGE;
	uint64_t bottom = MAX(search->plain->bare_until, minus(top, FARTHEST_HEADER));
	bool is_bare = true;

	for (uint64_t base = top; base >= bottom && base <= top; base -= SMALLEST_PAGE) {
		char magic[SELFMAG];

		if (!file_read_at(fd, magic, SELFMAG, base) || memcmp(magic, ELFMAG, SELFMAG) != 0)
			continue;
		scoped(elf_release) struct elf_image *elf =
			elf_open_member(fcntl(fd, F_DUPFD_CLOEXEC, 0), base);

		if (elf && elf_has_code_in(elf, mmap->file_offset - base, mmap->size))
			return take(elf);
		is_bare = false;
	}
	if (is_bare)
		search->plain->bare_until = MAX(bottom, top + SMALLEST_PAGE);
	return NULL;
}

static struct elf_image *try_archive(const struct search *search, enum route route,
				     const char *path)
{
	scoped_fd fd = file_open_regular(path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !is_same_inode(search, fd, &status, route))
		return NULL;
	scoped(elf_release) struct elf_image *elf = find_member(search, fd);

	/* Or it is an ELF file that is being overwritten, or that there is no descriptor for. */
	search->plain->was_seen = !elf && (uint64_t)status.st_size > search->mmap->file_offset &&
				  !fd_starts_with(fd, ELFMAG);
	return elf && is_as_mapped(search, &status, route) ? take(elf) : NULL;
}

PRINTF_LIKE(3)
static struct elf_image *try_path(const struct search *search, enum route route, const char *format,
				  ...)
{
	char path[PATH_MAX + 64];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (search->plain && search->plain->was_seen)
		return NULL;
	scoped(elf_release) struct elf_image *elf = elf_open_path(path);

	if (!elf)
		return search->plain && !search->identity.build_id.size
			       ? try_archive(search, route, path)
			       : NULL;
	if (search->identity.build_id.size
		    ? !build_id_equal(&elf->build_id, &search->identity.build_id)
		    : !is_same_inode(search, elf->fd, &elf->status, route) ||
			      !is_as_mapped(search, &elf->status, route))
		return NULL;
	/* A program may carry another inside it, or after its end. */
	if (search->plain && !elf_has_code_in(elf, search->mmap->file_offset, search->mmap->size))
		return find_member(search, elf->fd) ?: take(elf);
	return take(elf);
}

static struct elf_image *try_descriptors(const struct search *search)
{
	struct elf_image *elf = NULL;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd", search->pid);
	DIR *directory = opendir(path);

	if (!directory)
		return NULL;
	for (struct dirent *entry; !elf && (entry = readdir(directory));) {
		char target[PATH_MAX] = "";

		/* Only the one that names it: opening other files could disturb the process. */
		if (readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    starts_with(target, search->identity.path))
			elf = try_path(search, BY_DESCRIPTOR, "%s/%s", path, entry->d_name);
	}
	closedir(directory);
	return elf;
}

static bool is_of_same_file(const struct maps_entry *a, const struct maps_entry *b)
{
	return a->inode == b->inode && a->major == b->major && a->minor == b->minor && a->readable;
}

/* The part of the file with the last ELF header before its code; NULL if none is mapped. */
static const struct maps_entry *find_header(const struct search *search, int memory,
					    const struct maps *maps, const struct maps_entry *code)
{
	const struct maps_entry *found = NULL;
	uint64_t last = search->plain ? search->mmap->file_offset : 0;
	char magic[SELFMAG];

	array_each(part, &maps->entries)
		if (is_of_same_file(part, code) && part->file_offset <= last &&
		    (!found || part->file_offset > found->file_offset) &&
		    file_read_at(memory, magic, SELFMAG, part->start) &&
		    memcmp(magic, ELFMAG, SELFMAG) == 0)
			found = part;
	return found;
}

/* Puts the image's mapped parts back at their offsets. That has its CFI and its exported names. */
static bool copy_mapped_parts(int memory, const struct maps *maps, const struct maps_entry *header,
			      struct buffer *image)
{
	/* Backwards, so that where a page is mapped twice the copy that was not relocated wins. */
	for (size_t i = maps->entries.count; i--;) {
		const struct maps_entry *part = &maps->entries.items[i];
		uint64_t size = part->end - part->start,
			 offset = part->file_offset - header->file_offset, end = offset + size;

		if (!is_of_same_file(part, header) || part->file_offset < header->file_offset)
			continue;
		if (end > LARGEST_IMAGE_IN_MEMORY)
			return false;
		if (end > image->size)
			buffer_fill(image, 0, end - image->size);
		/* A loader's first mapping runs past the end of the file. */
		if (image->failed ||
		    (!file_read_at(memory, image->bytes + offset, size, part->start) &&
		     errno != EIO))
			return false;
	}
	return image->size;
}

static struct elf_image *try_memory(const struct search *search)
{
	const struct tacho_mmap *mmap = search->mmap;
	scoped(maps_deinit) struct maps maps = { 0 };
	scoped_buffer image = { 0 };
	uint64_t elf_address;
	scoped_fd memory = process_memory_open(mmap->pid);
	const struct maps_entry *code = memory >= 0 && maps_read("", search->pid, &maps)
						? maps_find(&maps, mmap->start)
						: NULL;
	bool has_build_id = search->identity.build_id.size;

	if (!code || !code->inode || (!has_build_id && code->inode != search->identity.inode))
		return NULL;
	const struct maps_entry *header = find_header(search, memory, &maps, code);

	if (!header && search->plain && !has_build_id)
		*search->plain = (struct plain_file){ UINT64_MAX, true };
	if (!header || !copy_mapped_parts(memory, &maps, header, &image))
		return NULL;
	scoped(elf_release) struct elf_image *elf = elf_open_memory(image.bytes, image.size);
	uint64_t offset = mmap->file_offset - header->file_offset;

	if (!elf ||
	    (header->file_offset
		     ? !elf_has_code_in(elf, offset, mmap->size)
		     : has_build_id && !build_id_equal(&elf->build_id, &search->identity.build_id)))
		return NULL;
	elf->base = header->file_offset;
	if (elf_address_of(elf, offset + mmap->size / 2, &elf_address))
		elf->load_bias = mmap->start + mmap->size / 2 - elf_address;
	return take(elf);
}

/* Every 64-bit process on this kernel has the same one. */
static struct elf_image *open_own_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	return header ? elf_open_memory(header,
					header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr))
		      : NULL;
}

struct elf_image *locate_mapped_code(const struct tacho_mmap *mmap, uint64_t mapped_at,
				     struct plain_file *plain)
{
	struct search search = { identity_of(mmap), mapped_at, thread_still_running((int)mmap->pid),
				 mmap, plain };
	unsigned long start = mmap->start, end = start + mmap->size;

	if (same_string(mmap->path, VDSO_PATH))
		return start > UINT32_MAX ? open_own_vdso() : vdso32_open();
	if (mmap->path[0] != '/')
		return NULL;
	struct elf_image *elf =
		try_path(&search, BY_PATH, "/proc/%d/map_files/%lx-%lx", search.pid, start, end);

	elf = elf ?: try_path(&search, BY_PATH, "/proc/%d/root%s", search.pid, mmap->path);
	elf = elf ?: try_path(&search, BY_PATH, "%s", mmap->path);
	elf = elf ?: try_path(&search, AS_RUNNING_PROGRAM, "/proc/%d/exe", search.pid);
	elf = elf ?: try_descriptors(&search);
	return elf || (plain && plain->was_seen) ? elf : try_memory(&search);
}

struct elf_image *locate_whole_file(const struct tacho_mmap *mmap, uint64_t mapped_at)
{
	return locate_mapped_code(mmap, mapped_at, NULL);
}

struct identity identity_of_member(const struct tacho_mmap *mmap, const struct elf_image *member,
				   struct buffer *path)
{
	struct identity identity = member->build_id.size
					   ? (struct identity){ .build_id = member->build_id }
				   : mmap->build_id.size ? identity_of_status(&member->status)
							 : identity_of(mmap);

	buffer_printf(path, ELF_MEMBER_FORMAT, mmap->path, member->base);
	identity.path = buffer_string(path);
	return identity;
}

struct elf_image *locate_member_by_path(const struct tacho_mmap *mmap, uint64_t mapped_by,
					struct plain_file *plain)
{
	struct search search = { identity_of(mmap), mapped_by, .mmap = mmap, .plain = plain };

	plain->was_seen = false;
	if (mmap->file_offset < plain->bare_until)
		return NULL;
	scoped(elf_release) struct elf_image *elf =
		*mmap->path == '/' ? try_path(&search, BY_PATH, "%s", mmap->path) : NULL;

	return elf && elf->base ? take(elf) : NULL;
}

struct elf_image *locate_by_path(const struct identity *identity, uint64_t mapped_by)
{
	struct search search = { .identity = *identity, .mapped_at = mapped_by };

	if (same_string(identity->path, VDSO_PATH) || same_string(identity->path, VDSO_32_PATH)) {
		scoped(elf_release) struct elf_image *elf =
			same_string(identity->path, VDSO_32_PATH) ? vdso32_open() : open_own_vdso();

		return elf && identity->build_id.size &&
				       build_id_equal(&elf->build_id, &identity->build_id)
			       ? take(elf)
			       : NULL;
	}
	return identity->path[0] == '/' &&
			       (identity->build_id.size || (identity->inode && mapped_by))
		       ? try_path(&search, BY_PATH, "%s", identity->path)
		       : NULL;
}
