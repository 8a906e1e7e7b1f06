/* The cgroup directories that perf events can be bound to. */
#include "system/cgroup.h"

#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>

#include "base/scoped.h"
#include "base/text.h"

/* A version 1 mount of the controller takes it away from the unified hierarchy. */
static void find_hierarchy(const char *root, struct buffer *mount_point)
{
	scoped_buffer path = { 0 };
	struct mntent entry;
	char line[4096];

	buffer_printf(&path, "%s/proc/self/mounts", root);
	FILE *mounts = setmntent(buffer_string(&path), "re");

	if (!mounts)
		return;
	while (getmntent_r(mounts, &entry, line, sizeof(line))) {
		if ((same_string(entry.mnt_type, "cgroup") && hasmntopt(&entry, "perf_event")) ||
		    (same_string(entry.mnt_type, "cgroup2") && !mount_point->size)) {
			mount_point->size = 0;
			buffer_text(mount_point, entry.mnt_dir);
		}
	}
	endmntent(mounts);
}

struct tacho_error *cgroup_open(const char *root, const char *name, int *fd)
{
	scoped_buffer hierarchy = { 0 };
	scoped_buffer path = { 0 };

	find_hierarchy(root, &hierarchy);
	const char *mount_point = buffer_string(&hierarchy);

	TRY(buffer_error(&hierarchy));
	if (!*mount_point)
		return error_advise(
			error_new(ENOENT, "no cgroup hierarchy for perf events is mounted"),
			"mount cgroup2 on /sys/fs/cgroup");
	if (starts_with(name, mount_point) && strchr("/", name[hierarchy.size]))
		name += hierarchy.size;
	buffer_printf(&path, "%s%s/%s", root, mount_point, name + strspn(name, "/"));
	*fd = open(buffer_string(&path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		return error_advise(
			error_os(errno, "cannot open the cgroup %s", buffer_string(&path)),
			"/proc/PID/cgroup names the cgroup of a process");
	return NULL;
}

struct tacho_error *cgroup_list_fit(const char *list, size_t *events)
{
	size_t names = 1;

	for (const char *at = list; *at; at++)
		names += *at == ',';
	if (names > *events)
		return error_advise(
			error_new(EINVAL,
				  "-G %s names more cgroups than there are events before it", list),
			"write the events first, as in -e cycles,cycles -G a,b");
	if (names > 1)
		*events = names;
	return NULL;
}

const char *cgroup_list_name(const char *list, size_t event, struct string_pool *pool)
{
	for (const char *comma; event && (comma = strchr(list, ',')); event--)
		list = comma + 1;
	scoped_memory char *name = strndup(list, strcspn(list, ","));

	return name ? intern(pool, name) : NULL;
}
