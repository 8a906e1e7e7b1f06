/* Which binaries that matter to a profile lack symbols or debug information, and the remedy. */
#pragma once

#include "profile/profile.h"

/* Adds a blank line and a few more, or nothing. */
struct tacho_error *export_debug_gaps(const struct profile *profile, size_t width,
				      struct buffer *out);
