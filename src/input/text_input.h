/* Folded stacks, and what `perf script` prints. */
#pragma once

#include "input/input.h"

/* Looks at the start of the files that are to be merged, for the scale of their counts. */
struct tacho_error *text_inputs_survey(const char *const *paths, size_t count,
				       struct shared_names *shared);
/* As input_open_recording(), for anything that does not start as a recording does. */
struct tacho_error *input_open_text(struct record_source *head, struct shared_names *shared,
				    struct input **out);
