/* `perf record --call-graph lbr` stores the user's stack as branches: the calls yet to return. */
#pragma once

#include <tacho/record.h>

#include "base/buffer.h"

static inline bool branches_are_calls(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

/* Makes the sample's callchain go on through them. The new one is in `storage`. */
struct tacho_error *branch_calls_follow(struct tacho_sample *sample, struct buffer *storage);
