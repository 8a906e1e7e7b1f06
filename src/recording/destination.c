/* The file that a recording goes to. */
#include "recording/destination.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scoped.h"
#include "recording/trailer.h"

#define OLD_SUFFIX ".old"

struct tacho_error *destination_error(const struct destination *destination, int errnum)
{
	struct tacho_error *error = error_os(errnum, "cannot write %s", destination->path);

	if (errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG)
		return error_advise(error, "free some space, record to another disk with -o, or "
					   "write less with -z or a lower -F");
	return error_advise(error, "use -o to name a file in a directory that you can write to");
}

/* The room was checked on opening. */
struct sibling {
	char path[PATH_MAX];
};

static struct sibling sibling(const struct destination *destination, const char *suffix)
{
	struct sibling result;

	snprintf(result.path, sizeof(result.path), "%s%s", destination->path, suffix);
	return result;
}

/* Finds out now what would make publishing fail, when the workload is running already. */
static int obstacle_to_replacing(const char *path)
{
	struct stat file, directory;
	char parent[PATH_MAX];

	if (lstat(path, &file))
		return errno == ENOENT ? 0 : errno;
	if (S_ISDIR(file.st_mode))
		return EISDIR;
	snprintf(parent, sizeof(parent), "%.*s.", (int)(file_base_name(path) - path), path);
	uid_t user = geteuid();

	if (user && file.st_uid != user && stat(parent, &directory) == 0 &&
	    (directory.st_mode & S_ISVTX) && directory.st_uid != user)
		return EPERM;
	return 0;
}

static struct tacho_error *open_device(struct destination *destination, const struct stat *status)
{
	if (S_ISDIR(status->st_mode))
		return destination_error(destination, EISDIR);
	if (!S_ISCHR(status->st_mode))
		return error_advise(error_new(ESPIPE, "cannot write %s: it is not a regular file",
					      destination->path),
				    "use -o to name a file");
	destination->fd = open(destination->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	return destination->fd < 0 ? destination_error(destination, errno) : NULL;
}

/* The recording replaces what a link leads to, not the link. Another user's link could be a trap.
 */
static struct tacho_error *follow_links(struct destination *destination)
{
	enum {
		MOST_LINKS = 40
	};
	struct stat status;

	for (int links = 0; lstat(destination->path, &status) == 0 && S_ISLNK(status.st_mode);
	     links++) {
		const char *link = destination->path;
		char target[PATH_MAX] = "", *path;

		if (status.st_uid && status.st_uid != geteuid())
			return error_advise(
				error_new(EPERM,
					  "cannot write %s: it is another user's symbolic link",
					  link),
				"use -o to name the file itself");
		if (links == MOST_LINKS || readlink(link, target, sizeof(target) - 1) < 0)
			return destination_error(destination, links == MOST_LINKS ? ELOOP : errno);
		if (asprintf(&path, "%.*s%s",
			     *target == '/' ? 0 : (int)(file_base_name(link) - link), link,
			     target) < 0)
			return error_no_memory();
		free(destination->path);
		destination->path = path;
	}
	return NULL;
}

struct tacho_error *destination_open(struct destination *destination, const char *path)
{
	struct stat status;

	*destination = (struct destination){ .fd = -1, .journal_fd = -1, .path = strdup(path) };
	if (!destination->path)
		return error_no_memory();
	bool exists = stat(path, &status) == 0;

	if (exists && !S_ISREG(status.st_mode))
		return open_device(destination, &status);
	TRY(follow_links(destination));
	path = destination->path;
	if (!*path || strlen(path) + sizeof(OLD_SUFFIX JOURNAL_SUFFIX) > PATH_MAX)
		return destination_error(destination, *path ? ENAMETOOLONG : ENOENT);
	int obstacle = obstacle_to_replacing(path);

	if (obstacle)
		return destination_error(destination, obstacle);
	obstacle = exists ? obstacle_to_replacing(sibling(destination, OLD_SUFFIX).path) : 0;
	if (obstacle)
		return error_advise(
			error_os(obstacle, "cannot move %s to %s" OLD_SUFFIX, path, path),
			"move that out of the way, or choose another file with -o");
	scoped_memory char *temporary = strdup(sibling(destination, ".XXXXXX").path);

	if (!temporary)
		return error_no_memory();
	destination->fd = mkostemp(temporary, O_CLOEXEC);
	if (destination->fd < 0)
		return destination_error(destination, errno);
	destination->temporary_path = take(temporary);
	return NULL;
}

/* A file of the user's may happen to have the name. */
static void remove_if_journal(const char *path)
{
	if (file_starts_with(path, BLOCK_MAGIC))
		unlink(path);
}

struct tacho_error *destination_publish(struct destination *destination)
{
	struct sibling journal = sibling(destination, JOURNAL_SUFFIX);
	struct stat status;

	if (!destination->temporary_path)
		return NULL;
	if (stat(destination->path, &status) == 0 && status.st_size) {
		struct sibling old_journal = sibling(destination, OLD_SUFFIX JOURNAL_SUFFIX);

		if (rename(destination->path, sibling(destination, OLD_SUFFIX).path))
			return destination_error(destination, errno);
		remove_if_journal(old_journal.path);
		if (file_starts_with(journal.path, BLOCK_MAGIC) &&
		    access(old_journal.path, F_OK) != 0)
			rename(journal.path, old_journal.path);
	}
	if (rename(destination->temporary_path, destination->path))
		return destination_error(destination, errno);
	free(take(destination->temporary_path));
	/* Without a journal, only the names of a recorder that is killed are lost. */
	remove_if_journal(journal.path);
	destination->journal_fd = open(journal.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return NULL;
}

void destination_remove_journal(struct destination *destination)
{
	struct sibling journal = sibling(destination, JOURNAL_SUFFIX);
	struct stat ours, there;

	/* Another recorder may have taken over the path since. */
	if (destination->journal_fd >= 0 && fstat(destination->journal_fd, &ours) == 0 &&
	    lstat(journal.path, &there) == 0 && ours.st_ino == there.st_ino)
		unlink(journal.path);
	fd_release(&destination->journal_fd);
}

void destination_close(struct destination *destination)
{
	if (!destination->path)
		return;
	if (destination->temporary_path)
		unlink(destination->temporary_path);
	fd_release(&destination->fd);
	fd_release(&destination->journal_fd);
	free(take(destination->temporary_path));
	free(take(destination->path));
}
