/* Walks paths one name at a time, so that none can be swapped between its check and its use. */
#include "base/safe_path.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"

enum {
	MOST_LINKS = 40,
	FOREIGN_LINK = ENOLINK
};

#define HOLD (O_PATH | O_CLOEXEC)

/* In a user namespace, the machine's root may go by another number. It still owns "/". */
static bool is_trusted(uid_t owner)
{
	struct stat root;

	return geteuid() || !owner || (stat("/", &root) == 0 && root.st_uid == owner);
}

enum entry_kind {
	ENTRY_FAILED,
	ENTRY_PLAIN,
	ENTRY_LINK,
	ENTRY_PROC_LINK /* whose text may be no path, so that only the kernel can follow it */
};

static enum entry_kind kind_of(int entry, const char *name)
{
	struct statfs system;
	struct stat status;

	if (entry < 0 || fstat(entry, &status))
		return ENTRY_FAILED;
	if (!S_ISLNK(status.st_mode))
		return ENTRY_PLAIN;
	bool is_in_proc = fstatfs(entry, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;

	if (is_trusted(status.st_uid) || (is_in_proc && same_string(name, "self")))
		return is_in_proc ? ENTRY_PROC_LINK : ENTRY_LINK;
	errno = FOREIGN_LINK;
	return ENTRY_FAILED;
}

/* Where the link at `own_path` leads. */
static char *read_link(int link, const char *own_path, int *links)
{
	scoped_memory char *target = calloc(1, PATH_MAX);
	char *path;

	if (++*links > MOST_LINKS) {
		errno = ELOOP;
		return NULL;
	}
	if (!target || readlinkat(link, "", target, PATH_MAX - 1) < 0 ||
	    asprintf(&path, "%.*s%s",
		     *target == '/' ? 0 : (int)(file_base_name(own_path) - own_path), own_path,
		     target) < 0)
		return NULL;
	return path;
}

/* Changes `path`. */
static int walk(int at, char *path, int *links)
{
	/* With O_DIRECTORY, what is mounted on demand is mounted. */
	const int flags = HOLD | O_DIRECTORY;
	scoped_fd here = openat(at, *path == '/' ? "/" : ".", flags);

	for (const char *name; here >= 0 && (name = strsep(&path, "/"));) {
		if (!*name)
			continue;
		scoped_fd parent = here;

		here = openat(parent, name, flags | O_NOFOLLOW);
		if (here >= 0 || errno != ENOTDIR)
			continue;
		scoped_fd entry = openat(parent, name, HOLD | O_NOFOLLOW);
		enum entry_kind kind = kind_of(entry, name);
		scoped_memory char *target =
			kind == ENTRY_LINK ? read_link(entry, name, links) : NULL;

		if (target)
			here = walk(parent, target, links);
		else if (kind == ENTRY_PROC_LINK)
			here = openat(parent, name, flags);
		else if (kind == ENTRY_PLAIN)
			errno = ENOTDIR;
	}
	return fd_take(&here);
}

int safe_path_open_directory(int at, const char *path)
{
	scoped_memory char *copy = strdup(path);

	return copy ? walk(at, copy, &(int){ 0 }) : -1;
}

bool safe_path_find(struct safe_path *place, const char *path)
{
	size_t name_at = (size_t)(file_base_name(path) - path);
	scoped_memory char *copy = strdup(path);
	scoped_memory char *parent = strndup(path, name_at);
	int directory = copy && parent ? walk(AT_FDCWD, parent, &(int){ 0 }) : -1;

	*place = (struct safe_path){ .directory = directory };
	if (directory < 0)
		return false;
	place->name = name_at && !path[name_at] ? "." : copy + name_at;
	place->path = take(copy);
	return true;
}

void safe_path_deinit(struct safe_path *place)
{
	if (place->path)
		close(place->directory);
	free(take(place->path));
}

/* Stops at a link in /proc if `stops_in_proc`. An entry that does not exist is plain. */
static enum entry_kind follow(struct safe_path *place, const char *path, bool stops_in_proc)
{
	for (int links = 0, is_found = safe_path_find(place, path); is_found;) {
		scoped_fd entry = openat(place->directory, place->name, HOLD | O_NOFOLLOW);
		enum entry_kind kind =
			entry < 0 && errno == ENOENT ? ENTRY_PLAIN : kind_of(entry, place->name);

		if (kind != ENTRY_LINK && (kind != ENTRY_PROC_LINK || stops_in_proc))
			return kind;
		scoped_memory char *next = read_link(entry, place->path, &links);

		if (!next)
			break;
		for (size_t length = strlen(next); length > 1 && next[length - 1] == '/';)
			next[--length] = '\0';
		safe_path_deinit(place);
		is_found = safe_path_find(place, next);
	}
	return ENTRY_FAILED;
}

bool safe_path_find_target(struct safe_path *place, const char *path)
{
	return follow(place, path, false) != ENTRY_FAILED;
}

int safe_path_open(const char *path, int flags)
{
	scoped_safe_path place = { 0 };
	enum entry_kind kind = follow(&place, path, true);

	if (kind == ENTRY_FAILED)
		return -1;
	return openat(place.directory, place.name,
		      flags | O_CLOEXEC | O_NOCTTY | (kind == ENTRY_PLAIN ? O_NOFOLLOW : 0),
		      DEFFILEMODE);
}

bool entry_starts_with(int directory, const char *name, const char *magic)
{
	struct stat status;

	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return false;
	scoped_fd fd =
		openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	return fd_starts_with(fd, magic);
}

struct tacho_error *safe_path_error(int errnum, const char *verb, const char *path,
				    const char *remedy)
{
	if (errnum == FOREIGN_LINK)
		return error_advise(
			error_new(EPERM,
				  "cannot %s %s: it leads through another user's symbolic link",
				  verb, path),
			"if you trust where `realpath` says that it leads, name that instead");
	return error_advise(error_os(errnum, "cannot %s %s", verb, path), "%s", remedy);
}
