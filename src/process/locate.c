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
#include "system/maps.h"
#include "system/threads.h"

enum {
	LARGEST_IMAGE_IN_MEMORY = 1 << 30
};

struct search {
	struct identity identity;
	uint64_t mapped_at; /* on CLOCK_REALTIME */
	int pid;
};

enum route {
	BY_PATH,
	BY_DESCRIPTOR,
	AS_RUNNING_PROGRAM
};

static bool is_same_inode(const struct search *search, const struct elf_image *elf,
			  enum route route)
{
	const struct identity *wanted = &search->identity;
	const struct stat *status = &elf->status;
	long generation = 0;

	/* Overlays and subvolumes give stat() a device other than the one in the record. */
	if (status->st_ino != wanted->inode ||
	    (route != BY_PATH && status->st_dev != makedev(wanted->major, wanted->minor)))
		return false;
	if (wanted->inode_generation && ioctl(elf->fd, FS_IOC_GETVERSION, &generation) == 0 &&
	    (uint32_t)generation != (uint32_t)wanted->inode_generation)
		return false;
	if (timespec_ns(status->st_ctim) <= search->mapped_at)
		return true;
	/* Unlinking moves that time too, as does the link that perf makes into its cache. And a
	 * program cannot be written to while it runs. */
	return (!status->st_nlink || (status->st_nlink > 1 && path_is_packaged(wanted->path)) ||
		route == AS_RUNNING_PROGRAM) &&
	       timespec_ns(status->st_mtim) <= search->mapped_at;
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
	scoped(elf_release) struct elf_image *elf = elf_open(file_open_regular(path));

	if (!elf)
		return NULL;
	if (search->identity.build_id.size
		    ? build_id_equal(&elf->build_id, &search->identity.build_id)
		    : is_same_inode(search, elf, route))
		return take(elf);
	return NULL;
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

static const struct maps_entry *entry_holding(const struct maps *maps, uint64_t address)
{
	array_each(entry, &maps->entries)
		if (entry->start <= address && address < entry->end)
			return entry;
	return NULL;
}

/* Puts the file's mapped parts back at their offsets. That has its CFI and its exported names. */
static bool copy_mapped_parts(int memory, const struct maps *maps, const struct maps_entry *code,
			      struct buffer *image)
{
	/* Backwards, so that where a page is mapped twice the copy that was not relocated wins. */
	for (size_t i = maps->entries.count; i--;) {
		const struct maps_entry *part = &maps->entries.items[i];
		uint64_t size = part->end - part->start, end = part->file_offset + size;

		if (part->inode != code->inode || part->major != code->major ||
		    part->minor != code->minor || !part->readable)
			continue;
		if (end > LARGEST_IMAGE_IN_MEMORY)
			return false;
		if (end > image->size)
			buffer_fill(image, 0, end - image->size);
		/* A loader's first mapping runs past the end of the file. */
		if (image->failed ||
		    (!file_read_at(memory, image->bytes + part->file_offset, size, part->start) &&
		     errno != EIO))
			return false;
	}
	return image->size;
}

static struct elf_image *try_memory(const struct search *search, const struct tacho_mmap *mmap)
{
	scoped(maps_deinit) struct maps maps = { 0 };
	scoped_buffer image = { 0 };
	char path[64];
	uint64_t elf_address;

	snprintf(path, sizeof(path), "/proc/%d/mem", search->pid);
	scoped_fd memory = open(path, O_RDONLY | O_CLOEXEC);
	const struct maps_entry *code = memory >= 0 && maps_read("", search->pid, &maps)
						? entry_holding(&maps, mmap->start)
						: NULL;
	bool has_build_id = search->identity.build_id.size;

	if (!code || !code->inode || (!has_build_id && code->inode != search->identity.inode))
		return NULL;
	char magic[SELFMAG];
	bool is_elf = false;

	array_each(part, &maps.entries)
		if (part->inode == code->inode && !part->file_offset &&
		    file_read_at(memory, magic, SELFMAG, part->start))
			is_elf |= memcmp(magic, ELFMAG, SELFMAG) == 0;
	if (!is_elf || !copy_mapped_parts(memory, &maps, code, &image))
		return NULL;
	scoped(elf_release) struct elf_image *elf = elf_open_memory(image.bytes, image.size);

	if (!elf || (has_build_id && !build_id_equal(&elf->build_id, &search->identity.build_id)))
		return NULL;
	if (elf_address_of(elf, mmap->file_offset + mmap->size / 2, &elf_address))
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

struct elf_image *locate_mapped_file(const struct tacho_mmap *mmap, uint64_t mapped_at)
{
	struct search search = { identity_of(mmap), mapped_at,
				 thread_still_running((int)mmap->pid) };
	unsigned long start = mmap->start, end = start + mmap->size;

	if (same_string(mmap->path, VDSO_PATH))
		return start > UINT32_MAX ? open_own_vdso() : NULL;
	if (mmap->path[0] != '/')
		return NULL;
	struct elf_image *elf =
		try_path(&search, BY_PATH, "/proc/%d/map_files/%lx-%lx", search.pid, start, end);

	elf = elf ?: try_path(&search, BY_PATH, "/proc/%d/root%s", search.pid, mmap->path);
	elf = elf ?: try_path(&search, BY_PATH, "%s", mmap->path);
	elf = elf ?: try_path(&search, AS_RUNNING_PROGRAM, "/proc/%d/exe", search.pid);
	elf = elf ?: try_descriptors(&search);
	return elf ?: try_memory(&search, mmap);
}

struct elf_image *locate_by_path(const struct identity *identity, uint64_t mapped_by)
{
	struct search search = { .identity = *identity, .mapped_at = mapped_by };

	if (same_string(identity->path, VDSO_PATH)) {
		scoped(elf_release) struct elf_image *elf = open_own_vdso();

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
