/* The tracepoints that tracefs lists. */
#include "system/tracefs.h"

#include <ctype.h>
#include <mntent.h>
#include <stdio.h>

#include "base/text.h"
#include "system/listing.h"
#include "system/sysfile.h"

static int by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static struct tacho_error *unreadable(int errnum, const char *mount)
{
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

struct tacho_error *tracefs_open(const char *root, struct tracefs *out)
{
	scoped_names places = { 0 };
	struct tacho_error *refusal = NULL;

	out->systems = (struct name_list){ 0 };
	name_list_add(&places, "/sys/kernel/tracing");
	name_list_add(&places, "/sys/kernel/debug/tracing");
	add_mounts(root, &places);
	if (places.failed)
		return error_no_memory();
	array_each(place, &places) {
		snprintf(out->mount, sizeof(out->mount), "%s%s", root, *place);
		if (listing_read(&out->systems, "%s/events", out->mount)) {
			tacho_error_free(refusal);
			array_sort(&out->systems, by_name);
			return out->systems.failed ? error_no_memory() : NULL;
		}
		if (errno != ENOENT && !refusal)
			refusal = unreadable(errno, out->mount);
	}
	if (refusal)
		return refusal;
	return error_advise(
		error_new(ENOENT, "tracefs, which lists the tracepoints, is not mounted"),
		"run `sudo mount -t tracefs nodev /sys/kernel/tracing`");
}

void tracefs_deinit(struct tracefs *tracefs)
{
	name_list_deinit(&tracefs->systems);
}

struct tacho_error *tracefs_list(const struct tracefs *tracefs, const char *system,
				 struct name_list *out)
{
	if (!listing_read(out, "%s/events/%s", tracefs->mount, system) && errno != ENOTDIR &&
	    errno != ENOENT)
		return unreadable(errno, tracefs->mount);
	array_sort(out, by_name);
	return out->failed ? error_no_memory() : NULL;
}

struct tacho_error *tracefs_read_id(const struct tracefs *tracefs, const char *system,
				    const char *name, long *id)
{
	scoped_buffer storage = { 0 };
	const char *text = sysfile_text(&storage, tracefs->mount, "/events/%s/%s/id", system, name);

	*id = text && isdigit((unsigned char)*text) ? strtol(text, NULL, 10) : -1;
	if (!text && errno != ENOENT && errno != ENOTDIR)
		return unreadable(errno, tracefs->mount);
	return NULL;
}
