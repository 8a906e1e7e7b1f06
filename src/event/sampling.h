/* What every sampling event asks of the kernel. */
#pragma once

#include <time.h>

#include "event/event.h"

enum {
	DEFAULT_FREQUENCY = 999,
	/* The kernel's clocks go no faster, whatever is asked. */
	SHORTEST_CLOCK_PERIOD = 10000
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
	if (!attr->freq && event_is_clock(attr))
		attr->sample_period = MAX(attr->sample_period, SHORTEST_CLOCK_PERIOD);
	attr->sample_type |=
		fields | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
	/* With a fixed period, asking for it would make software events sample every occurrence. A
	 * tracepoint that is meant to needs it, since one hit may count for many. */
	if (!attr->freq && !(attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
		attr->sample_type &= ~(__u64)PERF_SAMPLE_PERIOD;
	attr->read_format = READ_FORMAT_LOST;
	attr->sample_id_all = attr->use_clockid = attr->watermark = 1;
	attr->clockid = CLOCK_MONOTONIC;
}
