/* Stretches of a recording's time, as --time gives them. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/error.h"

/* Nanoseconds on the recording's clock, or shares of its duration from 0 to 1. */
struct time_range {
	bool is_relative;
	uint64_t from, to;
	double from_share, to_share;
};

struct time_ranges {
	struct time_range *items;
	size_t count, capacity;
};

/* From a recording's first sample to its last. */
struct time_span {
	uint64_t first, last;
};

/* perf's syntax: "START,STOP", "10%/2" or "0%-10%", or several. EINVAL if it is malformed. */
struct tacho_error *time_ranges_add(struct time_ranges *ranges, const char *text);
bool time_ranges_need_span(const struct time_ranges *ranges);
bool time_ranges_have(const struct time_ranges *ranges, struct time_span span, uint64_t time);
