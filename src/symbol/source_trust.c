/* Which source files may be shown. */
#include "symbol/source_trust.h"

#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scoped.h"
#include "base/setback.h"
#include "base/text.h"
#include "symbol/build_cache.h"
#include "symbol/debug_file.h"

static bool resolve(const char *path, char real[PATH_MAX])
{
	if (realpath(path, real))
		return true;
	setback_note();
	return false;
}

bool source_is_inside(const char *path, const char *directory)
{
	char real[PATH_MAX], root[PATH_MAX];

	return resolve(path, real) && resolve(directory, root) && starts_with(real, root) &&
	       (real[strlen(root)] == '/' || same_string(root, "/"));
}

static bool is_cached(const struct elf_image *elf, enum cached_kind kind)
{
	scoped_fd fd = build_cache_open(&elf->build_id, kind);
	struct stat status;

	return fd >= 0 && !fstat(fd, &status) && status.st_dev == elf->status.st_dev &&
	       status.st_ino == elf->status.st_ino;
}

/*
 * The recorded path is not resolved. The kernel reports none with links in it, and by way of
 * /proc/self/cwd a forged one would lead to a binary that came with the recording.
 */
static bool is_beside(const char *real, const char *recorded)
{
	size_t length = (size_t)(file_base_name(recorded) - recorded);

	if (strncmp(real, recorded, length) != 0)
		return false;
	real += length;
	return !strchr(starts_with(real, ".debug/") ? real + strlen(".debug/") : real, '/');
}

/*
 * Only the recorder fills tacho's cache. What is under --symfs, in perf's cache, into which
 * archives are unpacked, or from a debuginfod server was made elsewhere.
 */
static bool is_local(const struct elf_image *elf, const char *recorded)
{
	char descriptor[32], real[PATH_MAX];

	snprintf(descriptor, sizeof(descriptor), "/proc/self/fd/%d", elf->fd);
	return (resolve(descriptor, real) &&
		(is_beside(real, recorded) || source_is_inside(real, DEBUG_DIRECTORY))) ||
	       is_cached(elf, CACHED_BINARY) || is_cached(elf, CACHED_DEBUG_FILE);
}

/* `right` is S_IROTH or S_IXOTH. */
static bool has_right(const struct stat *user, const char *path, mode_t right)
{
	struct stat status;

	return !stat(path, &status) &&
	       (status.st_uid == user->st_uid ||
		status.st_mode & (status.st_gid == user->st_gid ? right << 3 : right));
}

/* Or else a user's program, profiled by root, could have root read a file for it. */
static bool owner_can_read(const struct elf_image *elf, const char *path)
{
	char real[PATH_MAX];

	if (elf->status.st_uid == 0 || elf->status.st_uid == geteuid())
		return true;
	/* A file that is missing gives nothing away, and gets a better message. */
	if (!resolve(path, real))
		return errno == ENOENT;
	bool can = has_right(&elf->status, real, S_IROTH);

	for (char *slash; can && (slash = strrchr(real, '/')) != real;) {
		*slash = '\0';
		can = has_right(&elf->status, real, S_IXOTH);
	}
	return can;
}

bool source_is_trusted(const char *path, struct known_file *binary)
{
	struct debug_images images =
		binary ? known_file_debug_images(binary) : (struct debug_images){ 0 };

	/* The working directory may have come with the recording, and have links in it. */
	if (!images.main || (*path != '/' && !access(path, F_OK) && !source_is_inside(path, ".")))
		return false;
	const char *recorded = known_file_path(binary);

	return is_local(images.main, recorded) && owner_can_read(images.main, path) &&
	       (!images.supplement || is_local(images.supplement, recorded));
}
