/* The files of a recording in directory form. */
#include "recording/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recording/format.h"
#include "recording/trailer.h"

static bool is_part(const char *name)
{
	if (!starts_with(name, PART_PREFIX))
		return false;
	const char *number = name + strlen(PART_PREFIX);

	return *number && !number[strspn(number, "0123456789")];
}

static int is_not_dots(const struct dirent *entry)
{
	return !same_string(entry->d_name, ".") && !same_string(entry->d_name, "..");
}

struct entries {
	struct dirent **items;
	int count;
};

static void entries_deinit(struct entries *entries)
{
	for (int i = 0; i < entries->count; i++)
		free(entries->items[i]);
	free(entries->items);
}

static struct entries entries_of(const char *path)
{
	struct entries entries = { 0 };

	entries.count = scandir(path, &entries.items, is_not_dots, versionsort);
	return entries;
}

bool directory_list_parts(const char *path, struct name_list *parts)
{
	scoped(entries_deinit) struct entries entries = entries_of(path);

	for (int i = 0; i < entries.count; i++)
		if (is_part(entries.items[i]->d_name))
			name_list_add(parts, "%s", entries.items[i]->d_name);
	return entries.count >= 0;
}

/* Files of the user's may happen to have the names. */
static bool is_ours(const char *directory, const char *name)
{
	scoped_buffer buffer = { 0 };
	struct stat status;

	buffer_printf(&buffer, "%s/%s", directory, name);
	const char *path = buffer_string(&buffer);

	if (lstat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	if (same_string(name, DIRECTORY_HEAD))
		return !status.st_size || file_starts_with(path, FILE_MAGIC);
	if (same_string(name, DIRECTORY_JOURNAL))
		return !status.st_size || file_starts_with(path, BLOCK_MAGIC);
	return is_part(name);
}

int directory_check(const char *path)
{
	scoped(entries_deinit) struct entries entries = entries_of(path);
	bool has_head = false;

	if (entries.count <= 0)
		return entries.count ? errno : EISDIR;
	for (int i = 0; i < entries.count; i++) {
		if (!is_ours(path, entries.items[i]->d_name))
			return ENOTEMPTY;
		has_head |= same_string(entries.items[i]->d_name, DIRECTORY_HEAD);
	}
	return has_head ? 0 : ENOTEMPTY;
}

void directory_remove(const char *path)
{
	scoped_fd fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	scoped(entries_deinit) struct entries entries = entries_of(path);

	if (fd < 0 || directory_check(path))
		return;
	for (int i = 0; i < entries.count; i++)
		unlinkat(fd, entries.items[i]->d_name, 0);
	rmdir(path);
}
