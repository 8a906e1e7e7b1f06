/* What every sampling event asks of the kernel. */
#include "event/sampling.h"

#include <time.h>

void sampling_prepare(struct event *event, uint64_t frequency, uint64_t period, uint64_t fields)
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

struct tacho_error *sampling_arrange_groups(struct tacho_events *events)
{
	array_each(event, events) {
		const struct event *leader = &events->items[event->leader];

		if (event->reads_group && !leader->reads_group)
			return error_advise(error_new(EINVAL,
						      "%s has S but does not lead its group",
						      event->name),
					    "put :S after the closing brace");
		if (!leader->reads_group)
			continue;
		if (event == leader) {
			event->attr.sample_type |= PERF_SAMPLE_READ;
			event->attr.read_format |= PERF_FORMAT_GROUP | PERF_FORMAT_ID;
		} else {
			event->attr.freq = 0;
			event->attr.sample_period = 0;
		}
	}
	return NULL;
}
