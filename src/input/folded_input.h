/* Folded stacks: lines of "outermost;...;innermost COUNT". */
#pragma once

#include "input/text_profile.h"

/* Whether the line ends as a stack does, even if its count will be refused. */
bool folded_has_count(struct span line);
bool folded_is_comment(struct span line);
/* Takes over `lines`. Sets *out, to be closed, even if it fails. */
struct tacho_error *input_open_folded(struct line_reader *lines, struct shared_names *shared,
				      struct input **out);
