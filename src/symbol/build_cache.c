/* The cache of recorded binaries: a directory for each build id, whose time is that of its use. */
#include "symbol/build_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/draft.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "symbol/cache_directory.h"

/* Copying more would hold up the end of a short recording. */
#define LARGEST_COPIED_BY_CHOICE (128 * MIB)

static const char *const file_names[] = { [CACHED_BINARY] = "elf", [CACHED_DEBUG_FILE] = "debug" };

static int open_cache(bool creates)
{
	scoped_fd own = cache_directory_open(creates);

	return own < 0 ? -1 : cache_open_subdirectory(own, "builds", creates);
}

static int open_entry(int cache, const struct build_id *id, bool creates)
{
	char name[BUILD_ID_TEXT_SIZE];

	build_id_format(id, name);
	int entry = cache >= 0 && id->size ? cache_open_subdirectory(cache, name, creates) : -1;

	if (entry >= 0)
		futimens(entry, NULL);
	return entry;
}

int build_cache_open(const struct build_id *id, enum cached_kind kind)
{
	scoped_fd cache = open_cache(false);
	scoped_fd entry = open_entry(cache, id, false);

	return cache_open_file(entry, file_names[kind]);
}

struct entry {
	char name[BUILD_ID_TEXT_SIZE];
	uint64_t used, size;
};

static int compare_newest_first(const void *left, const void *right)
{
	return COMPARE(((const struct entry *)right)->used, ((const struct entry *)left)->used);
}

/* Gives the size of its files. */
static uint64_t visit_entry(int cache, struct entry *entry, bool removes)
{
	struct dirent **files = NULL;
	scoped_fd directory = cache_open_subdirectory(cache, entry->name, false);
	struct stat status;
	uint64_t size = 0;

	if (directory < 0 || fstat(directory, &status))
		return 0;
	entry->used = timespec_ns(status.st_mtim);
	for (int i = scandirat(directory, ".", &files, NULL, NULL); i-- > 0; free(files[i])) {
		if (!fstatat(directory, files[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
		    S_ISREG(status.st_mode))
			size += (uint64_t)status.st_size;
		if (removes)
			unlinkat(directory, files[i]->d_name, 0);
	}
	free(files);
	if (removes)
		unlinkat(cache, entry->name, AT_REMOVEDIR);
	return size;
}

static void evict_down_to(int cache, uint64_t limit)
{
	scoped_fd fd = openat(cache, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	ARRAY(struct entry) entries = { 0 };
	uint64_t total = 0;

	if (!directory)
		return;
	fd_take(&fd);
	for (struct dirent *found; (found = readdir(directory));) {
		struct entry entry = { 0 };
		size_t length = strspn(found->d_name, "0123456789abcdef");

		if (found->d_name[length] || length >= sizeof(entry.name))
			continue;
		memcpy(entry.name, found->d_name, length);
		entry.size = visit_entry(cache, &entry, false);
		if (!array_add(&entries, entry))
			break;
	}
	closedir(directory);
	array_sort(&entries, compare_newest_first);
	array_each(entry, &entries) {
		total += entry->size;
		if (total > limit)
			visit_entry(cache, entry, true);
	}
	free(entries.items);
}

static bool copy_bytes(const struct elf_image *elf, int to)
{
	uint64_t end = elf->base + elf->size;

	for (off_t at = (off_t)elf->base; (uint64_t)at < end;)
		if (sendfile(to, elf->fd, &at, end - (uint64_t)at) <= 0)
			return false;
	return true;
}

/*
 * cp, and linkers such as mold, write over the old file, which changes what a hard link holds. So
 * that is only for a file that is too large to copy in passing.
 */
static bool store(const struct elf_image *elf, int entry, const char *name)
{
	scoped_draft draft = { 0 };
	char source[32];

	if (!draft_open(&draft, entry, 0600))
		return false;
	int copy = draft.fd;

	/* Whose program it was decides which source files it may name. */
	if (geteuid() == 0 && fchown(copy, elf->status.st_uid, elf->status.st_gid))
		return false;
	snprintf(source, sizeof(source), "/proc/self/fd/%d", elf->fd);
	if (elf->base || ioctl(copy, FICLONE, elf->fd)) {
		if (!elf->base && elf->size > LARGEST_COPIED_BY_CHOICE &&
		    elf->status.st_uid == geteuid() &&
		    !linkat(AT_FDCWD, source, entry, name, AT_SYMLINK_FOLLOW))
			return true;
		if (!cache_has_room(copy, elf->size) || !copy_bytes(elf, copy))
			return false;
	}
	return elf_is_unchanged(elf) && draft_name(&draft, entry, name);
}

void build_cache_add(const struct elf_image *elf, enum cached_kind kind)
{
	const char *name = file_names[kind];
	uint64_t limit = cache_size_limit();

	if (elf->fd < 0 || elf->size > limit)
		return;
	scoped_fd cache = open_cache(true);
	scoped_fd entry = open_entry(cache, &elf->build_id, true);

	/* If it is locked, another recorder is storing the same build. */
	if (entry < 0 || flock(entry, LOCK_EX | LOCK_NB))
		return;
	scoped(elf_release) struct elf_image *kept = elf_open(cache_open_file(entry, name));

	if (kept && build_id_equal(&kept->build_id, &elf->build_id) && kept->size >= elf->size)
		return;
	unlinkat(entry, name, 0);
	if (store(elf, entry, name))
		evict_down_to(cache, limit);
}
