/* What a recording says of itself, as the comments of perf's --header. */
#pragma once

#include "recording/description.h"

void export_header(const struct description *description, struct buffer *out);
