/* The file, directory or pipe that a recording goes to. */
#include "recording/destination.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recording/directory.h"
#include "recording/trailer.h"

struct tacho_error *write_error(const char *path, int errnum)
{
	struct tacho_error *error = error_os(errnum, "cannot write %s", path);

	if (errnum == EPIPE)
		return error_advise(error, "keep its reader running, or use -o to name a file");
	if (errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG)
		return error_advise(error, "free some space, record to another disk with -o, or "
					   "write less with -z or a lower -F");
	return error_advise(error, "use -o to name a file in a directory that you can write to");
}

struct tacho_error *destination_error(const struct destination *destination, int errnum)
{
	return write_error(destination->path, errnum);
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

static int obstacle_in_directory(const char *path)
{
	const char *name = file_base_name(path);

	if (same_string(name, ".") || same_string(name, ".."))
		return EISDIR;
	return directory_check(path) ?: access(path, W_OK | X_OK) ? errno : 0;
}

/* Finds out now what would make publishing fail, when the workload is running already. */
static int obstacle_to_replacing(const char *path)
{
	struct stat file, directory;
	char parent[PATH_MAX];

	if (lstat(path, &file))
		return errno == ENOENT ? 0 : errno;
	int obstacle = S_ISDIR(file.st_mode) ? obstacle_in_directory(path) : 0;

	if (obstacle)
		return obstacle;
	snprintf(parent, sizeof(parent), "%.*s.", (int)(file_base_name(path) - path), path);
	uid_t user = geteuid();

	if (user && file.st_uid != user && stat(parent, &directory) == 0 &&
	    (directory.st_mode & S_ISVTX) && directory.st_uid != user)
		return EPERM;
	return 0;
}

static struct tacho_error *check_replaceable(const struct destination *destination)
{
	const char *path = destination->path;
	int obstacle = obstacle_to_replacing(path);

	if (obstacle == ENOTEMPTY || obstacle == EISDIR)
		return error_advise(error_new(EISDIR,
					      "cannot write %s: it is a directory, and not a "
					      "recording to replace",
					      path),
				    "use -o to give the recording a name of its own");
	if (obstacle)
		return destination_error(destination, obstacle);
	if (access(path, F_OK) == 0)
		obstacle = obstacle_to_replacing(sibling(destination, OLD_SUFFIX).path);
	if (obstacle)
		return error_advise(
			error_os(obstacle, "cannot move %s to %s" OLD_SUFFIX, path, path),
			"move that out of the way, or choose another file with -o");
	return NULL;
}

static struct tacho_error *open_pipe(struct destination *destination)
{
	destination->is_stream = true;
	if (isatty(STDOUT_FILENO))
		return error_advise(error_new(EINVAL, "cannot write a recording to a terminal"),
				    "redirect standard output, or use -o to name a file");
	destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return destination->fd < 0 ? destination_error(destination, errno) : NULL;
}

static struct tacho_error *open_memory(struct destination *destination)
{
	destination->is_stream = true;
	destination->fd = memfd_create("tacho", MFD_CLOEXEC);
	return destination->fd < 0 ? error_advise(error_os(errno, "cannot create a file in memory"),
						  "allow memfd_create, or use `tacho record`")
				   : NULL;
}

static struct tacho_error *open_device(struct destination *destination, const struct stat *status)
{
	destination->is_stream = true;
	if (!S_ISCHR(status->st_mode))
		return error_advise(error_new(ESPIPE, "cannot write %s: it is not a regular file",
					      destination->path),
				    "use -o to name a file");
	destination->fd = open(destination->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	return destination->fd < 0 ? destination_error(destination, errno) : NULL;
}

static void drop_final_slashes(char *path)
{
	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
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
		drop_final_slashes(path);
	}
	return NULL;
}

int destination_create(const struct destination *destination, const char *name)
{
	if (destination->is_stream)
		return fcntl(destination->fd, F_DUPFD_CLOEXEC, 0);
	return openat(destination->directory_fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

static bool fill_directory(struct destination *destination)
{
	destination->directory_fd =
		open(destination->temporary_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (destination->directory_fd < 0)
		return false;
	destination->fd = destination_create(destination, DIRECTORY_HEAD);
	if (destination->fd < 0)
		return false;
	destination->journal_fd = destination_create(destination, DIRECTORY_JOURNAL);
	/* perf refuses a directory without parts. */
	scoped_fd first_part = destination_create(destination, PART_PREFIX "0");

	return first_part >= 0;
}

static struct tacho_error *open_temporary(struct destination *destination)
{
	scoped_memory char *temporary = strdup(sibling(destination, ".XXXXXX").path);
	bool is_directory = destination->form == FORM_DIRECTORY;

	if (!temporary)
		return error_no_memory();
	if (!is_directory)
		destination->fd = mkostemp(temporary, O_CLOEXEC);
	if (is_directory ? !mkdtemp(temporary) : destination->fd < 0)
		return destination_error(destination, errno);
	destination->temporary_path = take(temporary);
	return !is_directory || fill_directory(destination) ? NULL
							    : destination_error(destination, errno);
}

struct tacho_error *destination_open(struct destination *destination, const char *path,
				     enum recording_form form)
{
	struct stat status;

	*destination = (struct destination){
		.form = form,
		.fd = -1,
		.journal_fd = -1,
		.directory_fd = -1,
		.path = strdup(form == FORM_PIPE ? "to standard output" : path ?: "to memory"),
	};
	if (!destination->path)
		return error_no_memory();
	if (form == FORM_PIPE)
		return open_pipe(destination);
	if (!path)
		return open_memory(destination);
	bool exists = stat(path, &status) == 0;

	if (exists && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return open_device(destination, &status);
	if (exists || form == FORM_DIRECTORY)
		drop_final_slashes(destination->path);
	TRY(follow_links(destination));
	path = destination->path;
	if (!*path || strlen(path) + sizeof(OLD_SUFFIX JOURNAL_SUFFIX) > PATH_MAX)
		return destination_error(destination, *path ? ENAMETOOLONG : ENOENT);
	TRY(check_replaceable(destination));
	return open_temporary(destination);
}

/* A file of the user's may happen to have the name. */
static void remove_if_journal(const char *path)
{
	if (file_starts_with(path, BLOCK_MAGIC))
		unlink(path);
}

void recording_remove(const char *path)
{
	scoped_buffer journal = { 0 };

	if (!file_starts_with(path, FILE_MAGIC)) {
		directory_remove(path);
		return;
	}
	unlink(path);
	buffer_printf(&journal, "%s" JOURNAL_SUFFIX, path);
	remove_if_journal(buffer_string(&journal));
}

static struct tacho_error *make_way(const struct destination *destination)
{
	struct sibling journal = sibling(destination, JOURNAL_SUFFIX);
	struct sibling old = sibling(destination, OLD_SUFFIX);
	struct sibling old_journal = sibling(destination, OLD_SUFFIX JOURNAL_SUFFIX);
	struct stat status;

	if (stat(destination->path, &status))
		return NULL;
	if (S_ISREG(status.st_mode) && !status.st_size) {
		unlink(destination->path);
		return NULL;
	}
	TRY(check_replaceable(destination));
	/* Renaming replaces only a file, and only with a file. */
	directory_remove(old.path);
	if (S_ISDIR(status.st_mode))
		unlink(old.path);
	if (rename(destination->path, old.path))
		return destination_error(destination, errno);
	remove_if_journal(old_journal.path);
	if (file_starts_with(journal.path, BLOCK_MAGIC) && access(old_journal.path, F_OK) != 0)
		rename(journal.path, old_journal.path);
	return NULL;
}

struct tacho_error *destination_publish(struct destination *destination)
{
	struct sibling journal = sibling(destination, JOURNAL_SUFFIX);

	if (!destination->temporary_path)
		return NULL;
	TRY(make_way(destination));
	if (rename(destination->temporary_path, destination->path))
		return destination_error(destination, errno);
	free(take(destination->temporary_path));
	remove_if_journal(journal.path);
	/* Without a journal, only the names of a recorder that is killed are lost. */
	if (destination->form == FORM_FILE && !destination->is_finished)
		destination->journal_fd =
			open(journal.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return NULL;
}

static bool rename_to_unused(const char *from, const char *to)
{
	struct stat status;

	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return true;
	/* Some file systems, such as NFS, lack the flag. */
	if (errno != EINVAL && errno != ENOSYS)
		return false;
	if (lstat(to, &status))
		return rename(from, to) == 0;
	errno = EEXIST;
	return false;
}

struct tacho_error *destination_rename(struct destination *destination, const char *new_path)
{
	if (destination->is_stream)
		return NULL;
	scoped_memory char *path = strdup(new_path);

	if (!path)
		return error_no_memory();
	if (!rename_to_unused(destination->temporary_path ?: destination->path, path))
		return write_error(path, errno);
	free(take(destination->temporary_path));
	free(destination->path);
	destination->path = take(path);
	return NULL;
}

void destination_remove_journal(struct destination *destination)
{
	struct sibling journal = sibling(destination, JOURNAL_SUFFIX);
	struct stat ours, there;

	destination->is_finished = true;
	if (destination->directory_fd >= 0)
		unlinkat(destination->directory_fd, DIRECTORY_JOURNAL, 0);
	/* Another recorder may have taken over the path since. */
	else if (destination->journal_fd >= 0 && fstat(destination->journal_fd, &ours) == 0 &&
		 lstat(journal.path, &there) == 0 && ours.st_ino == there.st_ino)
		unlink(journal.path);
	fd_release(&destination->journal_fd);
}

void destination_close(struct destination *destination)
{
	if (!destination->path)
		return;
	/* First, as removing a directory takes descriptors, and their lack may be why it goes. */
	fd_release(&destination->directory_fd);
	fd_release(&destination->fd);
	fd_release(&destination->journal_fd);
	if (destination->temporary_path && remove(destination->temporary_path))
		directory_remove(destination->temporary_path);
	free(take(destination->temporary_path));
	free(take(destination->path));
}
