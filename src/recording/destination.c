/* The file, directory or pipe that a recording goes to. */
#include "recording/destination.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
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

static int add_pending(struct destination *destination, const char *name)
{
	struct pending_file file = { 0 };

	array_each(earlier, &destination->pending)
		if (same_string(earlier->name, name))
			return fcntl(earlier->draft.fd, F_DUPFD_CLOEXEC, 0);
	snprintf(file.name, sizeof(file.name), "%s", name);
	if (!draft_open(&file.draft, destination->place.directory, 0600))
		return -1;
	if (array_add(&destination->pending, file))
		return fcntl(file.draft.fd, F_DUPFD_CLOEXEC, 0);
	draft_close(&file.draft);
	errno = ENOMEM;
	return -1;
}

static void drop_pending(struct destination *destination)
{
	array_each(file, &destination->pending)
		draft_close(&file->draft);
	destination->pending.count = 0;
}

int destination_create(struct destination *destination, const char *name)
{
	if (destination->is_stream)
		return fcntl(destination->fd, F_DUPFD_CLOEXEC, 0);
	if (destination->directory_fd < 0)
		return add_pending(destination, name);
	return openat(destination->directory_fd, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
		      0600);
}

static struct tacho_error *open_drafts(struct destination *destination)
{
	destination->fd = add_pending(destination, DIRECTORY_HEAD);
	if (destination->fd < 0)
		return destination_error(destination, errno);
	if (destination->form != FORM_DIRECTORY)
		return NULL;
	destination->journal_fd = add_pending(destination, DIRECTORY_JOURNAL);
	/* perf refuses a directory without parts. */
	scoped_fd first_part = add_pending(destination, PART_PREFIX "0");

	return first_part < 0 ? destination_error(destination, errno) : NULL;
}

/* The head comes first: with it the directory counts as a recording, which a later one replaces. */
static bool name_directory(struct destination *destination, const char *name)
{
	int parent = destination->place.directory;

	if (mkdirat(parent, name, 0700))
		return false;
	destination->directory_fd =
		openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	array_each(file, &destination->pending) {
		if (destination->is_finished && same_string(file->name, DIRECTORY_JOURNAL))
			continue;
		if (destination->directory_fd < 0 ||
		    !draft_name(&file->draft, destination->directory_fd, file->name)) {
			int errnum = errno;

			unlinkat(parent, name, AT_REMOVEDIR);
			errno = errnum;
			return false;
		}
	}
	return true;
}

/* Fails with EEXIST rather than overwrite. */
static bool give_name(struct destination *destination, const char *name)
{
	if (!(destination->form == FORM_DIRECTORY ? name_directory(destination, name)
						  : draft_name(&destination->pending.items->draft,
							       destination->place.directory, name)))
		return false;
	drop_pending(destination);
	return true;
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
	return open_drafts(destination);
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

	if (!destination->pending.count)
		return NULL;
	struct sibling journal = sibling(place, JOURNAL_SUFFIX);

	TRY(make_way(destination));
	if (!give_name(destination, place->name))
		return destination_error(destination, errno);
	remove_if_journal(place->directory, journal.name);
	/* Without a journal, only the names of a recorder that is killed are lost. */
	if (destination->form == FORM_FILE && !destination->is_finished)
		destination->journal_fd = openat(place->directory, journal.name,
						 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return NULL;
}

struct tacho_error *destination_rename(struct destination *destination, const char *new_path)
{
	const char *name = file_base_name(new_path);
	int parent = destination->place.directory;

	if (destination->is_stream)
		return NULL;
	if (!(destination->pending.count
		      ? give_name(destination, name)
		      : rename_to_unused(parent, file_base_name(destination->path), parent, name)))
		return write_error(new_path, errno);
	return set_path(destination, new_path);
}

static bool is_at_its_path(const struct destination *destination)
{
	struct stat ours, there;
	int fd = destination->form == FORM_DIRECTORY ? destination->directory_fd : destination->fd;

	/* A look that fails for another reason is no sign that it has moved. */
	if (fstat(fd, &ours) ||
	    !look_at(destination->place.directory, file_base_name(destination->path), &there))
		return errno != ENOENT;
	return ours.st_ino == there.st_ino && ours.st_dev == there.st_dev;
}

/* A deleted file cannot be linked again. Its directory may be a new one by now, too. */
static bool copy_back(struct destination *destination)
{
	scoped_safe_path place = { 0 };
	scoped_draft copy = { 0 };
	ssize_t copied;
	off_t at = 0;

	if (!safe_path_find(&place, destination->path) || !draft_open(&copy, place.directory, 0600))
		return false;
	while ((copied = sendfile(copy.fd, destination->fd, &at, 256 * MIB)) > 0)
		;
	if (copied < 0)
		return false;
	if (!draft_name(&copy, place.directory, place.name)) {
		scoped_memory char *other = NULL;

		if (errno != EEXIST || asprintf(&other, "%s.%d", destination->path, getpid()) < 0 ||
		    !draft_name(&copy, place.directory, file_base_name(other)))
			return false;
		free(destination->path);
		destination->path = take(other);
	}
	safe_path_deinit(&destination->place);
	destination->place = place;
	place.path = NULL;
	return true;
}

struct tacho_error *destination_secure(struct destination *destination,
				       const struct notices *notices)
{
	struct stat status;

	if (destination->is_stream || destination->pending.count ||
	    fstat(destination->fd, &status) || (status.st_nlink && is_at_its_path(destination)))
		return NULL;
	const char *fate = status.st_nlink ? "moved" : "deleted";

	if (destination->form == FORM_FILE && copy_back(destination)) {
		notice(notices,
		       "the recording was %s while it was written, and has been put back as %s",
		       fate, destination->path);
		return NULL;
	}
	return error_advise(
		error_new(ENOENT, "%s was %s while it was written", destination->path, fate),
		"use -o to name a file that nothing else touches");
}

static void remove_own_journal(const struct destination *destination)
{
	const struct safe_path *place = &destination->place;
	struct sibling journal = sibling(place, JOURNAL_SUFFIX);
	struct stat ours, there;

	if (fstat(destination->journal_fd, &ours) == 0 &&
	    look_at(place->directory, journal.name, &there) && ours.st_ino == there.st_ino)
		unlinkat(place->directory, journal.name, 0);
}

void destination_remove_journal(struct destination *destination)
{
	destination->is_finished = true;
	if (destination->directory_fd >= 0)
		unlinkat(destination->directory_fd, DIRECTORY_JOURNAL, 0);
	else if (destination->form == FORM_FILE && destination->journal_fd >= 0)
		remove_own_journal(destination);
	fd_release(&destination->journal_fd);
}

void destination_close(struct destination *destination)
{
	if (!destination->path)
		return;
	fd_release(&destination->fd);
	fd_release(&destination->journal_fd);
	drop_pending(destination);
	free(take(destination->pending.items));
	fd_release(&destination->directory_fd);
	safe_path_deinit(&destination->place);
	free(take(destination->path));
}
