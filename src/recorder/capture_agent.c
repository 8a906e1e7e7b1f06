/* The agents' side of a recording, in the shape of the kernel's. */
#include "recorder/capture_agent.h"

#include "base/clock.h"
#include "event/broker_client.h"
#include "recorder/describe.h"

static struct perf_event_attr attr_as_stored(const struct record_options *options,
					     const struct agent_plan *plan)
{
	struct perf_event_attr attr = plan->attr;
	uint64_t unwanted = PERF_SAMPLE_WEIGHT |
			    (options->fields & PERF_SAMPLE_CPU ? 0 : PERF_SAMPLE_CPU) |
			    (plan->stacks == STACKS_NONE ? PERF_SAMPLE_CALLCHAIN : 0);

	/* perf reads no tracepoint without its format and payload. */
	if (attr.type == PERF_TYPE_TRACEPOINT) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_DUMMY;
	}
	attr.sample_type = CHANNEL_SAMPLE_FIELDS & ~unwanted;
	attr.read_format = PERF_FORMAT_ID;
	attr.exclude_callchain_user = 0;
	attr.sample_id_all = 1;
	attrs_claim_sideband(options, &(struct perf_event_attr){ .build_id = 1 }, &attr);
	return attr;
}

static struct tacho_error *add_source(struct capture *capture, const struct agent_plan *plan)
{
	struct source source = { .target.cgroup_fd = -1,
				 .is_enabled = !capture->channel->header->is_paused };

	array_each(ring, &capture->rings.samples)
		cpus_add(&source.target.cpus, ring->where.cpu);
	if (!array_add(&capture->sources, source) ||
	    !events_append(&capture->sources.items->set.events, plan->name))
		return error_no_memory();
	return NULL;
}

struct tacho_error *capture_open_channel(struct capture *capture,
					 const struct record_options *options,
					 const struct channel *channel)
{
	struct agent_plan *plan = &channel->header->plan;
	struct description *description = &capture->description;

	*capture = (struct capture){ .options = options,
				     .channel = channel,
				     .sideband.target.cgroup_fd = -1 };
	TRY(channel_open_rings(channel, CHANNEL_SAMPLES, &capture->rings.samples));
	TRY(channel_open_rings(channel, CHANNEL_SIDEBAND, &capture->rings.sideband));
	TRY(add_source(capture, plan));
	TRY(describe_run(options, description));
	struct described_event event = { .attr = attr_as_stored(options, plan),
					 .name = intern(&description->strings, plan->name) };

	/* The id tells this file's journal from another's. */
	TRY(describe_event(description, event, clock_ns(CLOCK_MONOTONIC)));
	struct origin origin = { ROLE_STORED,
				 { .sample_type = CHANNEL_SAMPLE_FIELDS },
				 description->events.items };

	return array_add(&capture->origins, origin) ? NULL : error_no_memory();
}

void capture_borrow_kernel_symbols(const struct capture *capture, struct kernel_symbols *symbols)
{
	const struct agent_plan *plan = capture->channel ? &capture->channel->header->plan : NULL;

	if (!plan || plan->way != BY_BROKER || plan->attr.exclude_kernel)
		return;
	struct tacho_error *error = broker_open_kernel_symbols(plan->broker, &symbols->fd);

	symbols->is_open = !error;
	tacho_error_free(error);
}
