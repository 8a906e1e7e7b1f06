/* A result that goes to a file. */
#include "cli/output_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scoped.h"
#include "recording/format.h"

static struct tacho_error *cannot_write(const char *path)
{
	return safe_path_error(errno, "write", path,
			       "use -o to name a file in a directory that you can write to");
}

/* It has no name, so nothing is left behind however tacho ends. Not every file system can. */
static int open_draft(int directory, const struct stat *replaced)
{
	scoped_fd fd =
		access("/proc/self/fd", X_OK)
			? -1
			: openat(directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);

	if (fd >= 0 && replaced && fchmod(fd, replaced->st_mode & ACCESSPERMS))
		return -1;
	return fd_take(&fd);
}

static bool put_in_place(const struct output_file *file)
{
	int directory = file->place.directory;
	char own[32], beside[32];

	snprintf(own, sizeof(own), "/proc/self/fd/%d", file->sink.fd);
	snprintf(beside, sizeof(beside), ".tacho-%d", getpid());
	if (linkat(AT_FDCWD, own, directory, beside, AT_SYMLINK_FOLLOW))
		return false;
	if (renameat(directory, beside, directory, file->place.name) == 0)
		return true;
	int errnum = errno;

	unlinkat(directory, beside, 0);
	errno = errnum;
	return false;
}

struct tacho_error *output_file_open(struct output_file *file, const char *path)
{
	const struct safe_path *place = &file->place;
	struct stat status;

	*file = (struct output_file){ .sink = { .fd = -1, .name = path }, .path = path };
	if (file_starts_with(path, FILE_MAGIC))
		return error_advise(
			error_new(EEXIST, "%s is a recording, and would be destroyed", path),
			"-i names the recording to read, and -o another file");
	if (!safe_path_find(&file->place, path))
		return cannot_write(path);
	bool exists = fstatat(place->directory, place->name, &status, AT_SYMLINK_NOFOLLOW) == 0;

	/* A device, a pipe, a link or another user's file is not to be replaced. */
	if (exists ? S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
			     !faccessat(place->directory, place->name, W_OK, 0)
		   : errno == ENOENT && *file_base_name(path))
		file->sink.fd = open_draft(place->directory, exists ? &status : NULL);
	file->is_draft = file->sink.fd >= 0;
	if (!file->is_draft)
		file->sink.fd = safe_path_open(path, O_WRONLY | O_CREAT);
	return file->sink.fd < 0 ? cannot_write(path) : NULL;
}

struct tacho_error *output_file_finish(struct output_file *file)
{
	TRY(sink_flush(&file->sink));
	off_t size = lseek(file->sink.fd, 0, SEEK_CUR);
	/* Only a regular file can have an old ending, and only there can it be cut. */
	bool ok = file->is_draft ? put_in_place(file)
		  : size < 0	 ? errno == ESPIPE
				 : !ftruncate(file->sink.fd, size) || errno == EINVAL;

	return ok && !close(fd_take(&file->sink.fd)) ? NULL : cannot_write(file->path);
}

void output_file_deinit(struct output_file *file)
{
	if (file->path)
		fd_release(&file->sink.fd);
	safe_path_deinit(&file->place);
	sink_deinit(&file->sink);
}
