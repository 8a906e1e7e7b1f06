/* Refuses regular expressions that would take the C library's matcher too much memory or time. */
#pragma once

#include "base/error.h"

/* Leaves mistakes of syntax to regcomp(). */
struct tacho_error *pattern_check_cost(const char *text);
