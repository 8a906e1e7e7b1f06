/* The files of a recording in directory form. */
#include "recording/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/safe_path.h"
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

static struct entries entries_of(int at, const char *path)
{
	struct entries entries = { 0 };

	entries.count = scandirat(at, path, &entries.items, is_not_dots, versionsort);
	return entries;
}

bool directory_list_parts(const char *path, struct name_list *parts)
{
	scoped(entries_deinit) struct entries entries = entries_of(AT_FDCWD, path);

	for (int i = 0; i < entries.count; i++)
		if (is_part(entries.items[i]->d_name))
			name_list_add(parts, "%s", entries.items[i]->d_name);
	return entries.count >= 0;
}

/* Files of the user's may happen to have the names. */
static bool is_ours(int directory, const char *name)
{
	struct stat status;

	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return false;
	if (same_string(name, DIRECTORY_HEAD))
		return !status.st_size || entry_starts_with(directory, name, FILE_MAGIC);
	if (same_string(name, DIRECTORY_JOURNAL))
		return !status.st_size || entry_starts_with(directory, name, BLOCK_MAGIC);
	return is_part(name);
}

static int check_entries(int directory, const struct entries *entries)
{
	bool has_head = false;

	if (entries->count <= 0)
		return entries->count ? errno : EISDIR;
	for (int i = 0; i < entries->count; i++) {
		if (!is_ours(directory, entries->items[i]->d_name))
			return ENOTEMPTY;
		has_head |= same_string(entries->items[i]->d_name, DIRECTORY_HEAD);
	}
	return has_head ? 0 : ENOTEMPTY;
}

static int directory_open(int parent, const char *name)
{
	return openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int directory_check(int parent, const char *name)
{
	scoped_fd fd = directory_open(parent, name);

	if (fd < 0)
		return errno;
	scoped(entries_deinit) struct entries entries = entries_of(fd, ".");

	return check_entries(fd, &entries);
}

void directory_remove(int parent, const char *name)
{
	scoped_fd fd = directory_open(parent, name);

	if (fd < 0)
		return;
	scoped(entries_deinit) struct entries entries = entries_of(fd, ".");

	if (check_entries(fd, &entries))
		return;
	for (int i = 0; i < entries.count; i++)
		unlinkat(fd, entries.items[i]->d_name, 0);
	unlinkat(parent, name, AT_REMOVEDIR);
}
