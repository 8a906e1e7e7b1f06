/* A file or a pipe that holds records. */
#include "recording/source.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "base/text.h"

#define HOW_TO_GET_ONE "make a recording with `tacho record -- COMMAND`, or name one with -i"

struct tacho_error *not_a_recording(const char *why)
{
	return error_advise(error_new(EBADMSG, "%s", why), HOW_TO_GET_ONE);
}

static struct tacho_error *open_error(const char *path, int errnum)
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

static struct tacho_error *measure(struct record_source *source)
{
	struct stat status;

	if (source->fd < 0 || fstat(source->fd, &status))
		return open_error(source->path, errno);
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
	return measure(source);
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
	return measure(source);
}

struct tacho_error *source_open_input(struct record_source *source, const char *path)
{
	struct stat status;

	*source = (struct record_source){ 0 };
	if (same_string(path, "-"))
		TRY(open_stdin(source));
	else if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return NULL;
	else
		TRY(source_open(source, path, NULL));
	for (ssize_t got = 1; got && source->start_size < sizeof(source->start);) {
		size_t done = source->start_size;

		got = source_read(source, source->start + done, sizeof(source->start) - done, done);
		if (got < 0)
			return error_os(errno, "cannot read %s", source->path);
		source->start_size += (size_t)got;
	}
	return NULL;
}

bool source_is_text(const struct record_source *source)
{
	return memcmp(source->start, FILE_MAGIC, source->start_size) != 0 &&
	       memcmp(source->start, "2ELIFREP", source->start_size) != 0;
}

void source_close(struct record_source *source)
{
	if (source->path)
		fd_release(&source->fd);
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
	for (;;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(source->fd, out, size));

		if (got >= 0 || errno != EAGAIN)
			return got;
		poll(&(struct pollfd){ .fd = source->fd, .events = POLLIN }, 1, -1);
	}
}
