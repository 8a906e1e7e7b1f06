/* What a viewer calls a profile. */
#pragma once

#include "input/samples.h"

/* The command that the first input recorded, or else its path. Not yet made safe to print. */
void add_title(struct buffer *out, const struct sample_source *source);
