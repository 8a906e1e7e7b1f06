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
	return error_advise(error_os(errno, "cannot write %s", path),
			    "use -o to name a file in a directory that you can write to");
}

/* It has no name, so nothing is left behind however tacho ends. Not every file system can. */
static int open_draft(const char *path, const struct stat *replaced)
{
	scoped_buffer directory = { 0 };

	buffer_printf(&directory, "%.*s.", (int)(file_base_name(path) - path), path);
	int fd = access("/proc/self/fd", X_OK)
			 ? -1
			 : open(buffer_string(&directory), O_TMPFILE | O_WRONLY | O_CLOEXEC,
				DEFFILEMODE);

	if (fd >= 0 && replaced)
		fchmod(fd, replaced->st_mode & ACCESSPERMS);
	return fd;
}

static bool put_in_place(const struct output_file *file)
{
	scoped_buffer own = { 0 };
	scoped_buffer beside = { 0 };

	buffer_printf(&own, "/proc/self/fd/%d", file->sink.fd);
	buffer_printf(&beside, "%.*s.tacho-%d", (int)(file_base_name(file->path) - file->path),
		      file->path, getpid());
	if (linkat(AT_FDCWD, buffer_string(&own), AT_FDCWD, buffer_string(&beside),
		   AT_SYMLINK_FOLLOW))
		return false;
	if (rename(buffer_string(&beside), file->path) == 0)
		return true;
	int errnum = errno;

	unlink(buffer_string(&beside));
	errno = errnum;
	return false;
}

struct tacho_error *output_file_open(struct output_file *file, const char *path)
{
	struct stat status;

	*file = (struct output_file){ .sink = { .fd = -1, .name = path }, .path = path };
	if (file_starts_with(path, FILE_MAGIC))
		return error_advise(
			error_new(EEXIST, "%s is a recording, and would be destroyed", path),
			"-i names the recording to read, and -o another file");
	bool exists = lstat(path, &status) == 0;

	/* A device, a pipe, a link or another user's file is not to be replaced. */
	if (exists ? S_ISREG(status.st_mode) && status.st_uid == geteuid() && !access(path, W_OK)
		   : errno == ENOENT && *file_base_name(path))
		file->sink.fd = open_draft(path, exists ? &status : NULL);
	file->is_draft = file->sink.fd >= 0;
	if (!file->is_draft)
		file->sink.fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE);
	return file->sink.fd < 0 ? cannot_write(path) : NULL;
}

struct tacho_error *output_file_finish(struct output_file *file)
{
	TRY(sink_flush(&file->sink));
	off_t size = lseek(file->sink.fd, 0, SEEK_CUR);
	/* Only a regular file can have an old ending, and only there can it be cut. */
	bool ok = file->is_draft ? put_in_place(file)
				 : size < 0 || !ftruncate(file->sink.fd, size) || errno == EINVAL;

	return ok && !close(fd_take(&file->sink.fd)) ? NULL : cannot_write(file->path);
}

void output_file_deinit(struct output_file *file)
{
	if (file->path)
		fd_release(&file->sink.fd);
	buffer_deinit(&file->sink.text);
}
