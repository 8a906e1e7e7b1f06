/* Folded stacks: lines of "outermost;...;innermost COUNT". */
#pragma once

#include "input/folded_count.h"
#include "input/text_profile.h"

/* The frames of a thread that woke another are kept apart, as if in this file. */
#define WAKER_FILE "[waker]"
#define WAKER_SUFFIX "_[w]"

bool folded_is_comment(struct span line);
/* Takes over `lines`. Sets *out, to be closed, even if it fails. */
struct tacho_error *input_open_folded(struct line_reader *lines, struct shared_names *shared,
				      struct input **out);
