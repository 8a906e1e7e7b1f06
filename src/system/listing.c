/* The entries of a directory of /sys. */
#include "system/listing.h"

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

bool listing_read(struct name_list *out, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, path_format);
	size_t length = (size_t)vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	if (length >= sizeof(path)) {
		errno = ENAMETOOLONG;
		return false;
	}
	DIR *directory = opendir(path);

	if (!directory)
		return false;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			name_list_add(out, "%s", entry->d_name);
	closedir(directory);
	return true;
}
