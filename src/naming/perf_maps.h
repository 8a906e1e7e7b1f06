/* Names for the generated code of recordings that carry none, from the perf maps that are left. */
#pragma once

#include "naming/naming.h"
#include "recording/file.h"

/* Zero all but the first two to start. */
struct perf_maps {
	const struct recording_file *file;
	struct shared_names *shared;
	struct map by_pid;
	ARRAY(struct perf_map *) all;
	size_t refusals;
	bool has_mentioned_reuse;
};

void perf_maps_deinit(struct perf_maps *maps);
/* For each mapping of generated code, and each record that is no mapping. */
struct tacho_error *perf_maps_follow(struct perf_maps *maps, const struct tacho_record *record);
/* Stands for the process that now has the pid. NULL when out of memory. */
struct perf_map *perf_maps_of(struct perf_maps *maps, uint32_t pid);
/* Leaves out->name NULL if the address has none. The name lives as long as the maps. */
struct tacho_error *perf_maps_find(struct perf_maps *maps, struct perf_map *map, uint64_t address,
				   struct jit_function *out);
