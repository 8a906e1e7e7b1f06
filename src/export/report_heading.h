/* What a report says of a section before its table. */
#pragma once

#include "export/columns.h"
#include "profile/profile.h"

void report_add_heading(const struct profile *profile, const struct section *section, size_t width,
			struct buffer *out);
/* Whether it may leave out some of an event's samples. */
bool report_is_filtered(const struct filter *filter);
