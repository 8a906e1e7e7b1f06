/* The text of a source file. */
#include "symbol/source_file.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "base/text.h"
#include "symbol/source_trust.h"

#define LARGEST_FILE (32 * MIB)

enum {
	LONGEST_LINE = 400,
	TAB_WIDTH = 8
};

void source_file_deinit(struct source_file *file)
{
	free(file->path);
	buffer_deinit(&file->text);
	free(file->starts.items);
}

/* Fails with EXDEV if the path leads out of the directory. */
static int open_below(const char *directory, const char *rest, struct buffer *path)
{
	path->size = 0;
	buffer_printf(path, "%s%s%s", directory, *rest != '/' ? "/" : "", rest);
	if (source_is_inside(buffer_string(path), directory))
		return file_open_regular(buffer_string(path));
	if (!access(buffer_string(path), F_OK))
		errno = EXDEV;
	return -1;
}

static int find(const char *path, bool is_trusted, const struct source_search *search,
		struct buffer *found)
{
	for (const char *rest = path; search->directory && *rest; rest = strchrnul(rest + 1, '/')) {
		int fd = open_below(search->directory, rest, found);

		if (fd >= 0)
			return fd;
	}
	if (!search->prefix || *path != '/') {
		found->size = 0;
		buffer_text(found, path);
		errno = EXDEV;
		return is_trusted ? file_open_regular(path) : -1;
	}
	for (size_t i = 0; i < search->strip && strchr(path + 1, '/'); i++)
		path = strchr(path + 1, '/');
	return open_below(search->prefix, path, found);
}

static bool find_lines(struct source_file *file)
{
	bool has_mark = starts_with(buffer_string(&file->text), BYTE_ORDER_MARK);
	const uint8_t *bytes = file->text.bytes;
	size_t size = file->text.size;

	for (size_t at = has_mark ? strlen(BYTE_ORDER_MARK) : 0; at < size;) {
		const uint8_t *end = memchr(bytes + at, '\n', size - at);

		if (!array_add(&file->starts, (uint32_t)at))
			return false;
		at = end ? (size_t)(end - bytes) + 1 : size;
	}
	return true;
}

struct tacho_error *source_file_load(struct source_file *file, const char *path, bool is_trusted,
				     const struct source_search *search)
{
	scoped_buffer found = { 0 };
	scoped_fd fd = find(path, is_trusted, search, &found);
	int errnum = errno;
	struct stat status;

	*file = (struct source_file){ .path = strdup(buffer_string(&found)) };
	if (!file->path || found.failed)
		return error_no_memory();
	if (fd < 0 && errnum == EXDEV)
		return error_new(errnum, "%s is not known as the source of a local binary",
				 file->path);
	if (fd < 0 && errnum == ESPIPE)
		return error_new(errnum, "%s is not a regular file", file->path);
	if (fd < 0 || fstat(fd, &status))
		return error_os(fd < 0 ? errnum : errno, "cannot open %s", file->path);
	size_t size = (size_t)status.st_size;

	if (size > LARGEST_FILE)
		return error_new(EFBIG, "%s is larger than %zu MiB", file->path,
				 LARGEST_FILE / MIB);
	void *bytes = buffer_reserve(&file->text, size);

	if (bytes && !file_read_at(fd, bytes, size, 0))
		return error_os(errno, "cannot read %s", file->path);
	file->text.size = bytes ? size : 0;
	file->modified = status.st_mtim;
	return bytes && find_lines(file) ? NULL : error_no_memory();
}

void source_file_add_line(const struct source_file *file, uint32_t number, bool keeps_indentation,
			  struct buffer *out)
{
	if (!number || number > file->starts.count)
		return;
	const uint8_t *bytes = file->text.bytes;
	size_t at = file->starts.items[number - 1];
	size_t end = number < file->starts.count ? file->starts.items[number] : file->text.size;
	scoped_buffer line = { 0 };

	while (end > at && bytes[end - 1] && strchr(" \t\r\n", bytes[end - 1]))
		end--;
	while (!keeps_indentation && at < end && (bytes[at] == ' ' || bytes[at] == '\t'))
		at++;
	/* A long line is cut between two characters. */
	for (; at < end && (line.size < LONGEST_LINE ||
			    ((bytes[at] & 0xc0) == 0x80 && line.size < LONGEST_LINE + 3));
	     at++)
		if (bytes[at] == '\t')
			buffer_fill(&line, ' ', TAB_WIDTH - line.size % TAB_WIDTH);
		else if (bytes[at])
			buffer_u8(&line, bytes[at]);
		else
			buffer_text(&line, "\\x00");
	buffer_text(&line, at < end ? "..." : "");
	text_add_printable(out, buffer_string(&line));
	out->failed |= line.failed;
}
