/* What a recording says of itself, as the comments of perf's --header. */
#pragma once

#include "recording/description.h"

void export_header(const struct description *description, struct buffer *out);
/* For `script`: without the date, and with the events' fields as a number. */
void export_script_header(const struct description *description, struct buffer *out);
