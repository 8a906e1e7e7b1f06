/* The samples in what `perf script` or `tacho script` has printed. */
#pragma once

#include "input/script_syntax.h"
#include "input/text_profile.h"

/* Takes over `lines`. Sets *out, to be closed, even if it fails. */
struct tacho_error *input_open_script(struct line_reader *lines, const struct script_layout *layout,
				      struct shared_names *shared, struct input **out);
