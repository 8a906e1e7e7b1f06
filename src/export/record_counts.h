/* How many records a recording has, as `perf report --stats` lays it out. */
#pragma once

#include "recording/census.h"

void export_census(const struct census *census, struct buffer *out);
