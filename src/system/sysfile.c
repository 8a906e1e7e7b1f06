/* Small files of /proc and /sys. */
#include "system/sysfile.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

const char *sysfile_text(struct buffer *storage, const char *root, const char *path_format, ...)
{
	char path[PATH_MAX];
	size_t prefix = (size_t)snprintf(path, sizeof(path), "%s", root);
	va_list args;

	if (prefix >= sizeof(path))
		return NULL;
	va_start(args, path_format);
	size_t length =
		prefix + (size_t)vsnprintf(path + prefix, sizeof(path) - prefix, path_format, args);
	va_end(args);
	storage->size = 0;
	if (length >= sizeof(path) || !file_read_all(path, storage))
		return NULL;
	while (storage->size && isspace(storage->bytes[storage->size - 1]))
		storage->size--;
	return buffer_string(storage);
}

long sysfile_number(const char *root, const char *path, long otherwise)
{
	scoped_buffer storage = { 0 };
	const char *text = sysfile_text(&storage, root, "%s", path);
	char *end;

	if (!text)
		return otherwise;
	long number = strtol(text, &end, 10);

	return end == text ? otherwise : number;
}

const char *sysfile_field(const char *text, const char *key)
{
	for (const char *line = text; line && *line; line += *line == '\n') {
		if (starts_with(line, key)) {
			const char *colon = line + strlen(key);

			colon += strspn(colon, " \t");
			if (*colon == ':')
				return colon + 1 + strspn(colon + 1, " \t");
		}
		line = strchrnul(line, '\n');
	}
	return NULL;
}
