/* What every sampling event asks of the kernel. */
#pragma once

#include <time.h>

#include "event/event.h"

enum {
	DEFAULT_FREQUENCY = 999
};

/*
 * An event that has a period of its own keeps it. With neither `frequency` nor `period`, those that
 * mark a place in the code are sampled every time, and the others at the default frequency.
 */
static inline void sampling_prepare(struct event *event, uint64_t frequency, uint64_t period,
				    uint64_t fields)
{
	struct perf_event_attr *attr = &event->attr;
	bool marks_place = attr->type == PERF_TYPE_TRACEPOINT ||
			   attr->type == PERF_TYPE_BREAKPOINT || event->probe;

	if (!attr->sample_period) {
		attr->freq = frequency || (!period && !marks_place);
		attr->sample_period = attr->freq ? frequency ?: DEFAULT_FREQUENCY : period ?: 1;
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
