/* The tracepoints that tracefs lists. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/name_list.h"

struct tracefs {
	char mount[PATH_MAX];	  /* with the root in front */
	struct name_list systems; /* sorted */
	bool is_private;	  /* mounted nowhere, and reached through `mount_fd` */
	int mount_fd;
};

/*
 * Fails if tracefs is not readable, or is not mounted and we may not make a private mount.
 * Deinitialize it either way.
 */
struct tacho_error *tracefs_open(const char *root, struct tracefs *out);
void tracefs_deinit(struct tracefs *tracefs);
/* Fills an empty list with the system's entries, sorted. A few of them are no tracepoints. */
struct tacho_error *tracefs_list(const struct tracefs *tracefs, const char *system,
				 struct name_list *out);
/* Gives -1 for an entry that is no tracepoint. */
struct tacho_error *tracefs_read_id(const struct tracefs *tracefs, const char *system,
				    const char *name, long *id);
/* Appends a file to `out`. Its path is relative to the mount. */
struct tacho_error *tracefs_read(const struct tracefs *tracefs, const char *file,
				 struct buffer *out);
/* Opens a file for writing, and keeps what it holds. The descriptor outlives `tracefs`. */
struct tacho_error *tracefs_open_to_append(const struct tracefs *tracefs, const char *file,
					   int *fd);
