/* Whole records onto the end of a file or into a pipe. */
#include "recording/append.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/numbers.h"

static size_t size_of_whole_records(struct cursor c)
{
	for (size_t size = 0;;) {
		struct perf_event_header header;

		cursor_copy(&c, &header, sizeof(header));
		if (!cursor_take(&c, header.size - sizeof(header), 1))
			return size;
		size += header.size;
	}
}

bool append_to_file(int fd, const void *records, size_t size, uint64_t *end)
{
	struct stat status;

	if (file_write_at(fd, records, size, *end)) {
		*end += size;
		return true;
	}
	int errnum = errno;
	size_t written = fstat(fd, &status) ? 0 : MIN(size, minus((uint64_t)status.st_size, *end));
	size_t whole = size_of_whole_records(cursor_over(records, written));

	if (ftruncate(fd, (off_t)(*end + whole)) == 0)
		*end += whole;
	errno = errnum;
	return false;
}

bool append_to_pipe(int fd, const void *bytes, size_t size, uint64_t *end)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(fd, (const uint8_t *)bytes + done, size - done);

		if (put >= 0)
			done += (size_t)put;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return false;
	}
	*end += size;
	return true;
}
