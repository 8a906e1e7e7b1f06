/* What compilers append to the names of functions, which differs from build to build. */
#pragma once

#include "base/buffer.h"

/* Whether the text is nothing but what a compiler appends to name a copy or part of a function. */
bool is_clone_suffix(const char *text);
/* Replaces the contents of `out` by the name without what a compiler adds anew in each build. */
const char *lasting_name(const char *name, struct buffer *out);
