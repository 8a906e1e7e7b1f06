/* The tracepoints that tracefs lists. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/name_list.h"

struct tracefs {
	char mount[PATH_MAX];	  /* with the root in front */
	struct name_list systems; /* sorted */
};

/* Fails if tracefs is not mounted or not readable. Deinitialize it either way. */
struct tacho_error *tracefs_open(const char *root, struct tracefs *out);
void tracefs_deinit(struct tracefs *tracefs);
/* Fills an empty list with the system's entries, sorted. A few of them are no tracepoints. */
struct tacho_error *tracefs_list(const struct tracefs *tracefs, const char *system,
				 struct name_list *out);
/* Gives -1 for an entry that is no tracepoint. */
struct tacho_error *tracefs_read_id(const struct tracefs *tracefs, const char *system,
				    const char *name, long *id);
