/* What a viewer calls a profile. It is made for sharing, so it holds no secrets. */
#pragma once

#include "input/samples.h"

/*
 * The program that the first input recorded, and those of its arguments that named files; all of
 * them with `full_command`. Without a command, the input's path. Not yet made safe to print.
 */
void title_add(struct buffer *out, const struct sample_source *source, bool full_command);
