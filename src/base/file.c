/* Whole reads and writes. */
#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/scoped.h"
#include "base/setback.h"

bool file_read_at(int fd, void *out, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (uint8_t *)out + done, size - done, (off_t)(offset + done)));

		if (got == 0)
			errno = ENODATA;
		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

bool file_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(pwrite(fd, (const uint8_t *)bytes + done,
							size - done, (off_t)(offset + done)));

		if (put < 0)
			return false;
		done += (size_t)put;
	}
	return true;
}

bool file_read_all(const char *path, struct buffer *out)
{
	enum {
		STEP = 16384
	};
	scoped_fd fd = file_open_regular(path);

	while (fd >= 0) {
		void *end = buffer_reserve(out, STEP);
		ssize_t got = end ? TEMP_FAILURE_RETRY(read(fd, end, STEP)) : -1;

		if (got <= 0)
			return got == 0;
		out->size += (size_t)got;
	}
	return false;
}

static int open_if_regular(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
		return -1;
	}
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int file_open_regular(const char *path)
{
	int fd = open_if_regular(path);

	if (fd < 0)
		setback_note();
	return fd;
}

bool fd_starts_with(int fd, const char *magic)
{
	char start[16];
	size_t size = strnlen(magic, sizeof(start));

	return fd >= 0 && file_read_at(fd, start, size, 0) && memcmp(start, magic, size) == 0;
}

bool file_starts_with(const char *path, const char *magic)
{
	scoped_fd fd = file_open_regular(path);

	return fd_starts_with(fd, magic);
}

const char *file_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
