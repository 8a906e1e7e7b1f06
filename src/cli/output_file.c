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

static bool open_draft(struct output_file *file, const struct stat *replaced)
{
	struct draft *draft = &file->draft;

	if (draft_open(draft, file->place.directory, DEFFILEMODE) && replaced &&
	    fchmod(draft->fd, replaced->st_mode & ACCESSPERMS))
		draft_close(draft);
	return draft->is_open;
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
	bool may_replace = exists ? S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
					    !faccessat(place->directory, place->name, W_OK, 0)
				  : errno == ENOENT && *file_base_name(path);

	file->sink.fd = may_replace && open_draft(file, exists ? &status : NULL)
				? fcntl(file->draft.fd, F_DUPFD_CLOEXEC, 0)
				: safe_path_open(path, O_WRONLY | O_CREAT);
	return file->sink.fd < 0 ? cannot_write(path) : NULL;
}

struct tacho_error *output_file_finish(struct output_file *file)
{
	TRY(sink_flush(&file->sink));
	off_t size = lseek(file->sink.fd, 0, SEEK_CUR);
	/* Only a regular file can have an old ending, and only there can it be cut. */
	bool ok = file->draft.is_open
			  ? draft_replace(&file->draft, file->place.directory, file->place.name)
		  : size < 0 ? errno == ESPIPE
			     : !ftruncate(file->sink.fd, size) || errno == EINVAL;

	return ok && !close(fd_take(&file->sink.fd)) ? NULL : cannot_write(file->path);
}

void output_file_deinit(struct output_file *file)
{
	if (file->path)
		fd_release(&file->sink.fd);
	draft_close(&file->draft);
	safe_path_deinit(&file->place);
	sink_deinit(&file->sink);
}
