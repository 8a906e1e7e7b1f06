/* Untrusted text in output that a spreadsheet may open: it must stay text, in its own cell. */
#pragma once

#include "base/buffer.h"

/*
 * Mends the printable lines that `out` has from `start` on, unless `separator` is NULL. A piece
 * between separators that would be a formula gets an apostrophe before it, and a double quote,
 * which would swallow the following cells, is replaced.
 */
void separated_guard(struct buffer *out, size_t start, const char *separator);
/* Adds any text as one cell. As in perf, a separator inside it becomes a dot. */
void separated_add_cell(struct buffer *out, const char *text, const char *separator);
