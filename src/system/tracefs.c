/* The tracepoints that tracefs lists. */
#include "system/tracefs.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"
#include "system/allowance.h"
#include "system/listing.h"
#include "system/sysfile.h"

#define USUAL_MOUNT "/sys/kernel/tracing"

/* A private mount's own path would mean nothing to the reader. */
static const char *shown_mount(const struct tracefs *tracefs)
{
	return tracefs->is_private ? USUAL_MOUNT : tracefs->mount;
}

static struct tacho_error *unreadable(int errnum, const struct tracefs *tracefs)
{
	const char *mount = shown_mount(tracefs);

	return error_advise(error_os(errnum, "cannot read tracefs at %s", mount),
			    "run as root, or let your group in with "
			    "`sudo mount -o remount,mode=750,gid=$(id -g) %s`",
			    mount);
}

static void add_mounts(const char *root, struct name_list *places)
{
	char text[2 * PATH_MAX];
	struct mntent entry;

	snprintf(text, sizeof(text), "%s/proc/mounts", root);
	FILE *table = setmntent(text, "re");

	if (!table)
		return;
	while (getmntent_r(table, &entry, text, sizeof(text))) {
		if (same_string(entry.mnt_type, "tracefs"))
			name_list_add(places, "%s", entry.mnt_dir);
		else if (same_string(entry.mnt_type, "debugfs"))
			name_list_add(places, "%s/tracing", entry.mnt_dir);
	}
	endmntent(table);
}

/* The mount is attached to no directory, so nobody else sees it, and it ends with its descriptor.
 */
static bool mount_privately(struct tracefs *out)
{
	if (!allowance_read("").has_sys_admin)
		return false;
	scoped_fd context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return false;
	out->mount_fd = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	out->is_private = out->mount_fd >= 0;
	snprintf(out->mount, sizeof(out->mount), "/proc/self/fd/%d", out->mount_fd);
	return out->is_private;
}

static bool list_systems(struct tracefs *tracefs)
{
	if (!listing_read(&tracefs->systems, "%s/events", tracefs->mount))
		return false;
	array_sort(&tracefs->systems, compare_strings);
	return true;
}

struct tacho_error *tracefs_open(const char *root, struct tracefs *out)
{
	scoped_names places = { 0 };
	struct tacho_error *refusal = NULL;

	*out = (struct tracefs){ 0 };
	name_list_add(&places, USUAL_MOUNT);
	name_list_add(&places, "/sys/kernel/debug/tracing");
	add_mounts(root, &places);
	TRY(name_list_error(&places));
	array_each(place, &places) {
		snprintf(out->mount, sizeof(out->mount), "%s%s", root, *place);
		if (list_systems(out)) {
			tacho_error_free(refusal);
			return name_list_error(&out->systems);
		}
		if (errno != ENOENT && !refusal)
			refusal = unreadable(errno, out);
	}
	if (refusal)
		return refusal;
	if (!*root && mount_privately(out) && list_systems(out))
		return name_list_error(&out->systems);
	return error_advise(
		error_new(ENOENT, "tracefs, which lists the tracepoints, is not mounted"),
		"run `sudo mount -t tracefs nodev " USUAL_MOUNT "`");
}

void tracefs_deinit(struct tracefs *tracefs)
{
	name_list_deinit(&tracefs->systems);
	if (tracefs->is_private)
		fd_release(&tracefs->mount_fd);
}

struct tacho_error *tracefs_list(const struct tracefs *tracefs, const char *system,
				 struct name_list *out)
{
	if (!listing_read(out, "%s/events/%s", tracefs->mount, system) && errno != ENOTDIR &&
	    errno != ENOENT)
		return unreadable(errno, tracefs);
	array_sort(out, compare_strings);
	return name_list_error(out);
}

struct tacho_error *tracefs_read_id(const struct tracefs *tracefs, const char *system,
				    const char *name, long *id)
{
	scoped_buffer storage = { 0 };
	const char *text = sysfile_text(&storage, tracefs->mount, "/events/%s/%s/id", system, name);

	*id = text && isdigit((unsigned char)*text) ? strtol(text, NULL, 10) : -1;
	if (!text && errno != ENOENT && errno != ENOTDIR)
		return unreadable(errno, tracefs);
	return NULL;
}

struct tacho_error *tracefs_read(const struct tracefs *tracefs, const char *file,
				 struct buffer *out)
{
	scoped_buffer path = { 0 };

	buffer_printf(&path, "%s/%s", tracefs->mount, file);
	if (!file_read_all(buffer_string(&path), out))
		return error_advise(
			error_os(errno, "cannot read %s/%s", shown_mount(tracefs), file),
			"run as root");
	return NULL;
}

struct tacho_error *tracefs_open_to_append(const struct tracefs *tracefs, const char *file, int *fd)
{
	scoped_buffer path = { 0 };

	buffer_printf(&path, "%s/%s", tracefs->mount, file);
	*fd = open(buffer_string(&path), O_WRONLY | O_APPEND | O_CLOEXEC);
	return *fd < 0 ? error_os(errno, "cannot write %s/%s", shown_mount(tracefs), file) : NULL;
}
