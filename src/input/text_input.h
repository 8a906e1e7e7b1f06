/* Folded stacks, and what `perf script` prints. */
#pragma once

#include "input/input.h"

/* As input_open_recording(), for anything that does not start as a recording does. */
struct tacho_error *input_open_text(struct record_source *head, struct shared_names *shared,
				    struct input **out);
