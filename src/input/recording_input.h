/* A perf.data as an input. */
#pragma once

#include "input/input.h"

/*
 * Takes over `head`, from source_open_input(), and sets *out, to be closed, even if it fails.
 * `path` is as the user wrote it.
 */
struct tacho_error *input_open_recording(const char *path, struct record_source *head,
					 struct shared_names *shared, struct input **out);
