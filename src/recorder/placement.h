/* Which rings each reader thread empties, and where it runs. */
#pragma once

#include "base/array.h"
#include "base/notice.h"
#include "system/cpus.h"

struct place {
	struct cpus rings, affinity;
};

/* free(placement.items) releases it. */
struct placement {
	struct place *items;
	size_t count, capacity;
};

/*
 * `layout` is cpu, core, package, numa or a list of CPUS/AFFINITY between colons. Every one of
 * `sampled` gets exactly one reader.
 */
struct tacho_error *placement_make(const char *root, const char *layout, const struct cpus *sampled,
				   const struct notices *notices, struct placement *out);
