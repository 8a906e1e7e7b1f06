/* A directory of the program's own, outside which a running target finds no files. */
#pragma once

#include "base/cursor.h"

/* It is removed at exit. */
void scratch_create(void);
const char *scratch_root(void);
/* Writes a file below the root, with its directories. Gives its path, valid until the next call. */
const char *scratch_put(const char *name, struct cursor content);
void scratch_confine(bool is_on);
