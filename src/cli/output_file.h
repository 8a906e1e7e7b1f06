/* A result that goes to a file, which appears whole or not at all. */
#pragma once

#include "base/draft.h"
#include "base/safe_path.h"
#include "export/sink.h"

/* A zeroed one can be released. */
struct output_file {
	struct sink sink;
	const char *path;
	struct safe_path place;
	struct draft draft; /* unless it is open, the path is written in place */
};

/* `path` must outlive it. Refuses to replace a recording. Call output_file_deinit() even if it
 * fails. */
struct tacho_error *output_file_open(struct output_file *file, const char *path);
/* Writes what the sink still holds, and puts the file in its place. */
struct tacho_error *output_file_finish(struct output_file *file);
void output_file_deinit(struct output_file *file);
