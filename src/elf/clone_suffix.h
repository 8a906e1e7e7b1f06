/* What compilers append to name a copy or a part of a function, as in f.isra.0 and f.cold. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the text is nothing but such suffixes. */
bool is_clone_suffix(const char *text);
size_t length_without_clone_suffix(const char *name);
