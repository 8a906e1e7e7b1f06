/* The scratch directory. The linker sends the project's calls that take a path through here. */
#include "scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "target.h"

static char root[PATH_MAX / 2];
static _Atomic bool is_confined;

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
			__attribute__((unused)) int kind, __attribute__((unused)) struct FTW *walk)
{
	return remove(path);
}

static void remove_root(void)
{
	nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void scratch_create(void)
{
	snprintf(root, sizeof(root), "%s/tacho-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	require(mkdtemp(root));
	atexit(remove_root);
	setenv("TMPDIR", root, true);
	unsetenv("DEBUGINFOD_URLS");
}

const char *scratch_root(void)
{
	return root;
}

const char *scratch_put(const char *name, struct cursor content)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", root, name);
	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	/* Cut afterwards, since some file systems flush a file that is emptied and rewritten. */
	scoped_fd fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	require(file_write_at(fd, content.at, content.left, 0));
	require(!ftruncate(fd, (off_t)content.left));
	return path;
}

void scratch_confine(bool is_on)
{
	is_confined = is_on;
}

static bool is_hidden(const char *path)
{
	size_t length = strlen(root);

	if (!is_confined || (starts_with(path, root) && (!path[length] || path[length] == '/') &&
			     !strstr(path + length, "..")))
		return false;
	errno = ENOENT;
	return true;
}

#define CONFINE(type, name, failure, parameters, arguments)                 \
	type __real_##name parameters;                                      \
	type __wrap_##name parameters;                                      \
	type __wrap_##name parameters                                       \
	{                                                                   \
		return is_hidden(path) ? failure : __real_##name arguments; \
	}
CONFINE(int, access, -1, (const char *path, int mode), (path, mode))
CONFINE(int, stat, -1, (const char *path, struct stat *out), (path, out))
CONFINE(void *, dlopen, NULL, (const char *path, int flags), (path, flags))
CONFINE(DIR *, opendir, NULL, (const char *path), (path))
CONFINE(char *, realpath, NULL, (const char *path, char *out), (path, out))

int __real_open(const char *path, int flags, ...);
int __wrap_open(const char *path, int flags, ...);

int __wrap_open(const char *path, int flags, ...)
{
	va_list rest;

	va_start(rest, flags);
	mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
	va_end(rest);
	return is_hidden(path) ? -1 : __real_open(path, flags, mode);
}
