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
	const char *remedy = "use -o to name a file in a directory that you can write to";

	if (errnum == EPIPE)
		remedy = "keep its reader running, or use -o to name a file";
	if (errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG)
		remedy = "free some space, record to another disk with -o, or write less with -z "
			 "or a lower -F";
	return safe_path_error(errnum, "write", path, remedy);
}

struct tacho_error *destination_error(const struct destination *destination, int errnum)
{
	return write_error(destination->path, errnum);
}

/* A name that is too long is cut to one that still is. */
struct sibling {
	char name[NAME_MAX + 2];
};

static struct sibling sibling(const struct safe_path *place, const char *suffix)
{
	struct sibling result;

	snprintf(result.name, sizeof(result.name), "%s%s", place->name, suffix);
	return result;
}

static bool look_at(int parent, const char *name, struct stat *status)
{
	return fstatat(parent, name, status, AT_SYMLINK_NOFOLLOW) == 0;
}

static int obstacle_in_directory(int parent, const char *name)
{
	if (same_string(name, ".") || same_string(name, ".."))
		return EISDIR;
	return directory_check(parent, name) ?: faccessat(parent, name, W_OK | X_OK, 0) ? errno : 0;
}

/* Finds out now what would make publishing fail, when the workload is running already. */
static int obstacle_to_replacing(int parent, const char *name)
{
	struct stat file, directory;

	if (!look_at(parent, name, &file))
		return errno == ENOENT ? 0 : errno;
	int obstacle = S_ISDIR(file.st_mode) ? obstacle_in_directory(parent, name) : 0;

	if (obstacle)
		return obstacle;
	uid_t user = geteuid();

	if (user && file.st_uid != user && fstat(parent, &directory) == 0 &&
	    (directory.st_mode & S_ISVTX) && directory.st_uid != user)
		return EPERM;
	return 0;
}

static struct tacho_error *check_replaceable(const struct destination *destination)
{
	const struct safe_path *place = &destination->place;
	const char *path = destination->path;
	int obstacle = obstacle_to_replacing(place->directory, place->name);
	struct stat status;

	if (obstacle == ENOTEMPTY || obstacle == EISDIR)
		return error_advise(error_new(EISDIR,
					      "cannot write %s: it is a directory, and not a "
					      "recording to replace",
					      path),
				    "use -o to give the recording a name of its own");
	if (obstacle)
		return destination_error(destination, obstacle);
	if (look_at(place->directory, place->name, &status))
		obstacle = obstacle_to_replacing(place->directory, sibling(place, OLD_SUFFIX).name);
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
	destination->fd = safe_path_open(destination->path, O_WRONLY);
	return destination->fd < 0 ? destination_error(destination, errno) : NULL;
}

static void drop_final_slashes(char *path)
{
	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
}

static struct tacho_error *set_path(struct destination *destination, const char *path)
{
	char *copy = strdup(path);

	if (!copy)
		return error_no_memory();
	free(destination->path);
	destination->path = copy;
	return NULL;
}

int destination_create(const struct destination *destination, const char *name)
{
	if (destination->is_stream)
		return fcntl(destination->fd, F_DUPFD_CLOEXEC, 0);
	return openat(destination->directory_fd, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
		      0600);
}

static bool fill_directory(struct destination *destination)
{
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
	const struct safe_path *place = &destination->place;
	bool is_directory = destination->form == FORM_DIRECTORY;
	int *fd = is_directory ? &destination->directory_fd : &destination->fd;

	*fd = safe_path_create_unique(place->directory, place->name,
				      is_directory ? O_PATH | O_DIRECTORY : O_RDWR,
				      &destination->temporary_name);
	if (*fd < 0 || (is_directory && !fill_directory(destination)))
		return destination_error(destination, errno);
	return NULL;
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
	/* The recording replaces what a link leads to, not the link. */
	if (!safe_path_find_target(&destination->place, destination->path))
		return destination_error(destination, errno);
	TRY(set_path(destination, destination->place.path));
	path = destination->path;
	if (!*path || strlen(path) + sizeof(OLD_SUFFIX JOURNAL_SUFFIX) > PATH_MAX)
		return destination_error(destination, *path ? ENAMETOOLONG : ENOENT);
	TRY(check_replaceable(destination));
	return open_temporary(destination);
}

struct tacho_error *destination_open_descriptor(struct destination *destination, int fd,
						const char *name)
{
	*destination = (struct destination){
		.form = FORM_FILE, .is_stream = true, .fd = -1, .journal_fd = -1, .directory_fd = -1
	};
	TRY(set_path(destination, name));
	destination->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return destination->fd < 0 ? destination_error(destination, errno) : NULL;
}

/* A file of the user's may happen to have the name. */
static void remove_if_journal(int parent, const char *name)
{
	if (entry_starts_with(parent, name, BLOCK_MAGIC))
		unlinkat(parent, name, 0);
}

void recording_remove(const char *path)
{
	scoped_safe_path place = { 0 };

	if (!safe_path_find(&place, path))
		return;
	if (!entry_starts_with(place.directory, place.name, FILE_MAGIC)) {
		directory_remove(place.directory, place.name);
		return;
	}
	unlinkat(place.directory, place.name, 0);
	remove_if_journal(place.directory, sibling(&place, JOURNAL_SUFFIX).name);
}

static struct tacho_error *make_way(const struct destination *destination)
{
	const struct safe_path *place = &destination->place;
	struct sibling journal = sibling(place, JOURNAL_SUFFIX);
	struct sibling old = sibling(place, OLD_SUFFIX);
	struct sibling old_journal = sibling(place, OLD_SUFFIX JOURNAL_SUFFIX);
	int parent = place->directory;
	struct stat status;

	if (!look_at(parent, place->name, &status))
		return errno == ENOENT ? NULL : destination_error(destination, errno);
	if (S_ISREG(status.st_mode) && !status.st_size) {
		unlinkat(parent, place->name, 0);
		return NULL;
	}
	TRY(check_replaceable(destination));
	/* Renaming replaces only a file, and only with a file. */
	directory_remove(parent, old.name);
	if (S_ISDIR(status.st_mode))
		unlinkat(parent, old.name, 0);
	if (renameat(parent, place->name, parent, old.name))
		return destination_error(destination, errno);
	remove_if_journal(parent, old_journal.name);
	if (entry_starts_with(parent, journal.name, BLOCK_MAGIC) &&
	    !look_at(parent, old_journal.name, &status))
		renameat(parent, journal.name, parent, old_journal.name);
	return NULL;
}

struct tacho_error *destination_publish(struct destination *destination)
{
	const struct safe_path *place = &destination->place;

	if (!destination->temporary_name)
		return NULL;
	struct sibling journal = sibling(place, JOURNAL_SUFFIX);

	TRY(make_way(destination));
	if (renameat(place->directory, destination->temporary_name, place->directory, place->name))
		return destination_error(destination, errno);
	free(take(destination->temporary_name));
	remove_if_journal(place->directory, journal.name);
	/* Without a journal, only the names of a recorder that is killed are lost. */
	if (destination->form == FORM_FILE && !destination->is_finished)
		destination->journal_fd = openat(place->directory, journal.name,
						 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return NULL;
}

static bool rename_to_unused(int parent, const char *from, const char *to)
{
	struct stat status;

	if (renameat2(parent, from, parent, to, RENAME_NOREPLACE) == 0)
		return true;
	/* Some file systems, such as NFS, lack the flag. */
	if (errno != EINVAL && errno != ENOSYS)
		return false;
	if (!look_at(parent, to, &status))
		return errno == ENOENT && renameat(parent, from, parent, to) == 0;
	errno = EEXIST;
	return false;
}

struct tacho_error *destination_rename(struct destination *destination, const char *new_path)
{
	if (destination->is_stream)
		return NULL;
	if (!rename_to_unused(destination->place.directory,
			      destination->temporary_name ?: file_base_name(destination->path),
			      file_base_name(new_path)))
		return write_error(new_path, errno);
	free(take(destination->temporary_name));
	return set_path(destination, new_path);
}

static void remove_own_journal(const struct destination *destination)
{
	const struct safe_path *place = &destination->place;
	struct sibling journal = sibling(place, JOURNAL_SUFFIX);
	struct stat ours, there;

	/* Another recorder may have taken over the path since. */
	if (fstat(destination->journal_fd, &ours) == 0 &&
	    look_at(place->directory, journal.name, &there) && ours.st_ino == there.st_ino)
		unlinkat(place->directory, journal.name, 0);
}

void destination_remove_journal(struct destination *destination)
{
	destination->is_finished = true;
	if (destination->directory_fd >= 0)
		unlinkat(destination->directory_fd, DIRECTORY_JOURNAL, 0);
	else if (destination->journal_fd >= 0)
		remove_own_journal(destination);
	fd_release(&destination->journal_fd);
}

/* It needs neither memory nor descriptors, whose lack may be why it goes. */
static void discard_temporary(const struct destination *destination)
{
	int directory = destination->directory_fd;

	if (directory >= 0) {
		char part[32];
		unsigned number = 0;

		unlinkat(directory, DIRECTORY_HEAD, 0);
		unlinkat(directory, DIRECTORY_JOURNAL, 0);
		do
			snprintf(part, sizeof(part), PART_PREFIX "%u", number++);
		while (unlinkat(directory, part, 0) == 0);
	}
	unlinkat(destination->place.directory, destination->temporary_name,
		 directory >= 0 ? AT_REMOVEDIR : 0);
}

void destination_close(struct destination *destination)
{
	if (!destination->path)
		return;
	fd_release(&destination->fd);
	fd_release(&destination->journal_fd);
	if (destination->temporary_name)
		discard_temporary(destination);
	fd_release(&destination->directory_fd);
	safe_path_deinit(&destination->place);
	free(take(destination->temporary_name));
	free(take(destination->path));
}
