/* What a recording says of itself and how many records it has, in perf's layouts. */
#pragma once

#include "recording/census.h"

void export_header(const struct description *description, struct buffer *out);
void export_census(const struct census *census, struct buffer *out);
