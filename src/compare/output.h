/* A finished comparison as text. */
#pragma once

#include "compare/comparison.h"

/* For people, in 80 columns. */
void comparison_add_table(struct buffer *out, const struct comparison *comparison);
void comparison_add_json(struct buffer *out, const struct comparison *comparison);
