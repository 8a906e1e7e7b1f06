/* A file or a pipe that holds records. */
#include "recording/source.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/safe_path.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recording/gzip.h"

#define HOW_TO_GET_ONE "make a recording with `tacho record -- COMMAND`, or name one with -i"

struct tacho_error *not_a_recording(const char *why)
{
	return error_advise(error_new(EBADMSG, "%s", why), HOW_TO_GET_ONE);
}

struct tacho_error *source_open_error(const char *path, int errnum)
{
	struct tacho_error *error =
		errnum == ESPIPE
			? error_new(errnum, "cannot open %s: it is not a regular file", path)
			: error_os(errnum, "cannot open %s", path);

	if (errnum == EACCES)
		return error_advise(error,
				    "a recording is private to the user who made it: read it "
				    "as that user, or change its owner");
	if (errnum == EMFILE)
		return error_advise(error, "raise the limit with `ulimit -n`");
	return error_advise(error, HOW_TO_GET_ONE);
}

struct tacho_error *source_measure(struct record_source *source)
{
	struct stat status;

	if (source->fd < 0 || fstat(source->fd, &status))
		return source_open_error(source->path, errno);
	source->is_pipe = !S_ISREG(status.st_mode);
	source->size = source->is_pipe ? UINT64_MAX : (uint64_t)status.st_size;
	source->data = (struct file_section){ 0, source->size };
	return NULL;
}

struct tacho_error *source_open(struct record_source *source, const char *path, const char *name)
{
	char *joined;

	if (asprintf(&joined, "%s%s%s", path, name && *file_base_name(path) ? "/" : "",
		     name ?: "") < 0)
		return error_no_memory();
	*source = (struct record_source){ .path = joined, .fd = file_open_regular(joined) };
	return source_measure(source);
}

static struct tacho_error *open_stdin(struct record_source *source)
{
	if (isatty(STDIN_FILENO))
		return error_advise(error_new(EINVAL, "cannot read a recording from a terminal"),
				    "pipe one in, or name one with -i");
	*source = (struct record_source){ .path = strdup("standard input") };
	if (!source->path)
		return error_no_memory();
	source->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return source_measure(source);
}

/* Waits for a writer, as any reader of a FIFO does. */
static struct tacho_error *open_fifo(struct record_source *source, const char *path)
{
	*source = (struct record_source){ .path = strdup(path) };
	if (!source->path)
		return error_no_memory();
	source->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return source_measure(source);
}

static struct tacho_error *look_at_start(struct record_source *source)
{
	for (ssize_t got = 1; got && source->start_size < sizeof(source->start);) {
		size_t done = source->start_size;

		got = source_read(source, source->start + done, sizeof(source->start) - done, done);
		if (got < 0)
			return error_wrap(source_read_error(source, errno), "cannot read %s",
					  source->path);
		source->start_size += (size_t)got;
	}
	return NULL;
}

static struct tacho_error *look_through_gzip(struct record_source *source)
{
	source->gzip = gzip_reader_new(source);
	if (!source->gzip)
		return error_no_memory();
	source->is_pipe = true;
	source->size = source->data.size = UINT64_MAX;
	source->start_size = 0;
	return look_at_start(source);
}

struct tacho_error *source_open_input(struct record_source *source, const char *path)
{
	struct stat status;
	mode_t mode = stat(path, &status) == 0 ? status.st_mode : 0;

	*source = (struct record_source){ 0 };
	if (same_string(path, "-"))
		TRY(open_stdin(source));
	else if (S_ISDIR(mode))
		return NULL;
	else
		TRY(S_ISFIFO(mode) ? open_fifo(source, path) : source_open(source, path, NULL));
	TRY(look_at_start(source));
	return gzip_starts(source) ? look_through_gzip(source) : NULL;
}

bool source_is_text(const struct record_source *source)
{
	return memcmp(source->start, FILE_MAGIC, source->start_size) != 0 &&
	       memcmp(source->start, SWAPPED_FILE_MAGIC, source->start_size) != 0;
}

void source_close(struct record_source *source)
{
	if (source->path)
		fd_release(&source->fd);
	gzip_reader_free(take(source->gzip));
	free(take(source->path));
}

ssize_t source_read(const struct record_source *source, void *out, size_t size, uint64_t offset)
{
	if (!source->is_pipe)
		return TEMP_FAILURE_RETRY(pread(source->fd, out, size, (off_t)offset));
	if (offset < source->start_size) {
		size = MIN(size, source->start_size - offset);
		memcpy(out, source->start + offset, size);
		return (ssize_t)size;
	}
	if (source->gzip)
		return gzip_read(source->gzip, out, size);
	for (;;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(source->fd, out, size));

		if (got >= 0 || errno != EAGAIN)
			return got;
		poll(&(struct pollfd){ .fd = source->fd, .events = POLLIN }, 1, -1);
	}
}

struct tacho_error *source_read_error(const struct record_source *source, int errnum)
{
	if (!source->gzip || errnum != EBADMSG)
		return error_os(errnum, "reading failed");
	return error_advise(error_new(EBADMSG, "its gzip data is damaged or cut off at byte %lu",
				      gzip_position(source->gzip).done),
			    "copy it again; `gzip -t` checks a copy");
}

struct source_position source_position(const struct record_source *source, uint64_t offset)
{
	if (source->gzip)
		return gzip_position(source->gzip);
	return (struct source_position){ offset, source->is_pipe ? 0 : source->size };
}

static int create_nameless_file(const char *directory)
{
	scoped_fd parent = safe_path_open_directory(AT_FDCWD, directory);

	return parent < 0 ? -1 : draft_open_scratch(parent);
}

struct tacho_error *source_spool(struct record_source *source, const void *seen, size_t size,
				 const struct notices *notices)
{
	const size_t step = 256 * KIB;
	const char *variable = secure_getenv("TMPDIR");
	const char *directory = variable && *variable ? variable : "/tmp";
	scoped_memory void *piece = malloc(step);
	scoped_fd fd = create_nameless_file(directory);
	bool is_written = piece && fd >= 0 && file_write_at(fd, seen, size, 0);

	for (ssize_t got; is_written && (got = source_read(source, piece, step, size));) {
		if (got < 0 && errno != EBADMSG)
			return source_read_error(source, errno);
		if (got < 0) {
			notice(notices, "the gzip data of %s is damaged or cut off at byte %lu",
			       source->path, source_position(source, size).done);
			break;
		}
		is_written = file_write_at(fd, piece, (size_t)got, size);
		size += (size_t)got;
	}
	if (!is_written)
		return error_advise(error_os(errno, "cannot copy it into %s", directory),
				    "set TMPDIR to a directory with room, or name a plain file");
	gzip_reader_free(take(source->gzip));
	close(source->fd);
	source->fd = fd_take(&fd);
	return source_measure(source);
}
