/* What compilers append to the names of functions, which differs from build to build. */
#pragma once

#include "base/buffer.h"
#include "elf/clone_suffix.h"

/* Replaces the contents of `out` by the name without what a compiler adds anew in each build. */
const char *lasting_name(const char *name, struct buffer *out);
