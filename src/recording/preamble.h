/* The records with which the pipe form describes itself, in place of a header and features. */
#pragma once

#include "recording/description.h"

/* Appends all that comes before the first ordinary record. */
struct tacho_error *preamble_encode(const struct description *description, struct buffer *out);
