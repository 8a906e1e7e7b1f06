/* The directory of tacho's caches. */
#include "symbol/cache_directory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/numbers.h"
#include "base/safe_path.h"
#include "base/scoped.h"

#define DEFAULT_LIMIT (2048 * MIB)

int cache_open_subdirectory(int parent, const char *name, bool creates)
{
	struct stat status;

	if (creates && !fstat(parent, &status) &&
	    (status.st_uid == geteuid() || (status.st_mode & S_ISVTX)))
		mkdirat(parent, name, 0700);
	scoped_fd fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd >= 0 && !fstat(fd, &status) && status.st_uid == geteuid() &&
			       !(status.st_mode & (S_IWGRP | S_IWOTH))
		       ? fd_take(&fd)
		       : -1;
}

static int open_step(int parent, const char *name, bool creates)
{
	int fd = safe_path_open_directory(parent, name);

	return fd < 0 && errno == ENOENT ? cache_open_subdirectory(parent, name, creates) : fd;
}

int cache_directory_open(bool creates)
{
	const char *base = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
	char path[PATH_MAX];
	int length = base && *base == '/'   ? snprintf(path, sizeof(path), "%s", base)
		     : home && *home == '/' ? snprintf(path, sizeof(path), "%s/.cache", home)
					    : -1;

	if (length < 0 || length >= PATH_MAX)
		return -1;
	scoped_fd at = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (char *rest = path, *name; at >= 0 && (name = strsep(&rest, "/"));) {
		if (!*name)
			continue;
		scoped_fd parent = at;

		at = open_step(parent, name, creates);
	}
	return at < 0 ? -1 : cache_open_subdirectory(at, "tacho", creates);
}

int cache_open_file(int directory, const char *name)
{
	return directory < 0
		       ? -1
		       : openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

uint64_t cache_size_limit(void)
{
	const char *text = secure_getenv("TACHO_CACHE_MIB");

	return text && *text ? MIN(strtoull(text, NULL, 10), UINT32_MAX) * MIB : DEFAULT_LIMIT;
}

bool cache_has_room(int fd, uint64_t size)
{
	struct statvfs disk;
	struct rlimit limit;

	return !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur && !fstatvfs(fd, &disk) &&
	       size <= disk.f_bavail * disk.f_frsize / 4;
}
