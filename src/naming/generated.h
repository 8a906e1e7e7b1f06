/* Names for generated code: the recording's own, or for perf's recordings those in perf maps. */
#pragma once

#include "naming/frame.h"
#include "naming/naming.h"
#include "recording/file.h"

/* Zero all but the first two to start. */
struct generated_names {
	const struct recording_file *file;
	struct shared_names *shared;
	struct map maps; /* by pid */
	struct cached_jit_function *cache;
	size_t refusals;
};

void generated_names_deinit(struct generated_names *names);
/* For each mapping of generated code. */
struct tacho_error *generated_names_map(struct generated_names *names,
					const struct tacho_record *record);
/* The functions of a process; NULL if none has a name. */
struct tacho_error *generated_names_of(struct generated_names *names, uint32_t pid, uint64_t time,
				       const struct jit_table **out);
/* Leaves the frame as it is if the compiler gave it no name. */
struct tacho_error *generated_names_apply(struct generated_names *names,
					  const struct jit_table *table, uint64_t time,
					  struct frame *frame);
