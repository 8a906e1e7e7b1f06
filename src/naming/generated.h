/* Names for generated code: the recording's own, or for perf's recordings those in perf maps. */
#pragma once

#include "naming/frame.h"
#include "naming/perf_maps.h"

/* Zero all but maps.file and maps.shared to start. */
struct generated_names {
	struct perf_maps maps;
	struct map timelines; /* of addresses that had many functions */
	struct cached_jit_function *cache;
};

/* Where one process's names are. Zeroed if it has none. */
struct generated_source {
	const struct jit_table *stored;
	struct perf_map *map;
};

void generated_names_deinit(struct generated_names *names);
/* For each mapping of generated code, and each record that is no mapping. */
struct tacho_error *generated_names_follow(struct generated_names *names,
					   const struct tacho_record *record);
struct tacho_error *generated_names_of(struct generated_names *names, uint32_t pid, uint64_t time,
				       struct generated_source *out);
/* Leaves the frame as it is if the compiler gave it no name. */
struct tacho_error *generated_names_apply(struct generated_names *names,
					  struct generated_source source, uint64_t time,
					  struct frame *frame);
