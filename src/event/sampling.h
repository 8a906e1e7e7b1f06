/* What every sampling event asks of the kernel. */
#pragma once

#include <time.h>

#include "event/event.h"

/* One of `frequency` and `period` is 0. An event that has a period of its own keeps it. */
static inline void sampling_prepare(struct perf_event_attr *attr, uint64_t frequency,
				    uint64_t period, uint64_t fields)
{
	if (!attr->sample_period) {
		attr->freq = frequency != 0;
		attr->sample_period = frequency ?: period;
	}
	attr->sample_type |=
		fields | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
	/* With a fixed period, asking for it would make software events sample every occurrence. */
	if (!attr->freq)
		attr->sample_type &= ~(__u64)PERF_SAMPLE_PERIOD;
	attr->read_format = READ_FORMAT_LOST;
	attr->sample_id_all = attr->use_clockid = attr->watermark = 1;
	attr->clockid = CLOCK_MONOTONIC;
}
