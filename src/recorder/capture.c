/* The kernel's side of a recording. */
#include "recorder/capture.h"

#include "base/scoped.h"
#include "recorder/attrs.h"
#include "ring/decode.h"

static void close_events(struct capture *capture)
{
	ring_set_unmap(&capture->sample_rings);
	ring_set_unmap(&capture->sideband_rings);
	event_set_close(&capture->samples);
	event_set_close(&capture->sideband);
}

void capture_close(struct capture *capture)
{
	close_events(capture);
	event_set_deinit(&capture->samples);
	event_set_deinit(&capture->sideband);
	map_deinit(&capture->event_by_id);
}

static struct tacho_error *open_events(struct capture *capture, struct ring_needs *needs,
				       const struct target *target, const struct notices *notices)
{
	struct tacho_events *events = &capture->samples.events;
	bool has_fallen_back = false;

	for (;; close_events(capture)) {
		needs->rate = attrs_sample_rate(events);
		capture->plan = ring_plan_make(needs);
		attrs_apply_plan(events, &capture->plan);
		struct tacho_error *error = event_set_open(&capture->samples, target, false);
		struct event *failed = &events->items[capture->samples.failed_event];

		if (!error)
			break;
		if (!event_is_cycles(&failed->attr) || !event_is_unsupported(error))
			return error;
		tacho_error_free(error);
		TRY(attrs_replace_by_clock(failed));
		has_fallen_back = true;
	}
	if (has_fallen_back)
		notice(notices,
		       "this machine cannot sample cycles (no PMU); sampling cpu-clock instead");
	return event_set_open(&capture->sideband, target, false);
}

static struct tacho_error *map_rings(struct capture *capture)
{
	TRY(ring_set_map(&capture->sample_rings, &capture->samples, capture->plan.sample_ring,
			 false));
	return ring_set_map(&capture->sideband_rings, &capture->sideband,
			    capture->plan.sideband_ring, false);
}

/* The budget is shared with this user's other processes, so only trying tells what is left. */
static struct tacho_error *open_within_budget(struct capture *capture, struct ring_needs *needs,
					      const struct target *target,
					      const struct notices *notices)
{
	for (;; close_events(capture)) {
		TRY(open_events(capture, needs, target, notices));
		struct tacho_error *error = map_rings(capture);
		uint64_t refused = ring_plan_bytes(&capture->plan, needs);

		if (!error ||
		    (tacho_error_errno(error) != EPERM && tacho_error_errno(error) != ENOMEM))
			return error;
		needs->budget = refused - 1;
		struct ring_plan smaller = ring_plan_make(needs);

		if (ring_plan_bytes(&smaller, needs) >= refused)
			return error;
		tacho_error_free(error);
	}
}

static void mention_narrowing(const struct capture *capture, const struct notices *notices)
{
	array_each(event, &capture->samples.events) {
		if (event->narrowed_to_user) {
			notice(notices, "sampling user mode only; the kernel needs root or "
					"kernel.perf_event_paranoid=1");
			return;
		}
	}
}

static void mention_reductions(const struct capture *capture, const struct record_options *options)
{
	const struct ring_plan *plan = &capture->plan;
	const char *remedy =
		options->ring_size || !plan->is_tight ? "raise -m" : "raise `ulimit -l`";

	if (plan->stack_copy && plan->stack_copy < (options->stack_copy ?: LARGEST_STACK_COPY))
		notice(options->notices,
		       "rings are %zu KiB, so stacks are copied up to %zu KiB; for more, %s or "
		       "lower the rate",
		       plan->sample_ring / KIB, (plan->stack_copy + KIB / 2) / KIB, remedy);
	else if (plan->is_tight && !options->ring_size)
		notice(options->notices, "rings are reduced to %zu KiB; if samples are lost, %s",
		       plan->sample_ring / KIB, remedy);
}

struct tacho_error *capture_open(struct capture *capture, const struct record_options *options,
				 int pid)
{
	struct tacho_target workload = { .size = sizeof(workload),
					 .flags = TACHO_TARGET_INHERIT | TACHO_TARGET_FROM_EXEC,
					 .threads = &pid,
					 .thread_count = 1,
					 .cpus = "all" };
	scoped(target_deinit) struct target target = { .cgroup_fd = -1 };
	struct allowance allowance = allowance_read("");

	TRY(target_resolve("", &workload, &target));
	if (!cpus_count(&target.cpus))
		return error_advise(error_new(ENODEV, "/sys lists no online CPU"),
				    "mount the kernel's own sysfs on /sys");
	TRY(attrs_choose(options, &allowance, &capture->samples.events));
	TRY(attrs_choose_sideband(&capture->sideband.events));
	struct ring_needs needs = {
		.copies_stacks = options->stacks == STACKS_UNWOUND,
		.stack_copy = options->stack_copy,
		.ring_size = options->ring_size,
		.budget = allowance.ring_bytes,
		.cpus = cpus_count(&target.cpus),
		.page_size = ring_page_size(),
	};

	TRY(open_within_budget(capture, &needs, &target, options->notices));
	capture->is_event_driven = !needs.rate;
	array_each(descriptor, &capture->samples.descriptors)
		if (!map_put(&capture->event_by_id, descriptor->id,
			     &capture->samples.events.items[descriptor->event]))
			return error_no_memory();
	mention_narrowing(capture, options->notices);
	mention_reductions(capture, options);
	return NULL;
}

struct tacho_error *capture_stop(struct capture *capture)
{
	TRY(event_set_enable(&capture->samples, false));
	return event_set_enable(&capture->sideband, false);
}

struct tacho_error *capture_describe(const struct capture *capture, struct description *description)
{
	const struct tacho_events *events = &capture->samples.events;

	array_each(event, events) {
		const struct perf_event_attr *sideband =
			event == events->items ? &capture->sideband.events.items->attr : NULL;

		if (!array_add(&description->events,
			       (struct described_event){
				       .name = event->name,
				       .attr = attrs_as_stored(&event->attr, sideband) }))
			return error_no_memory();
	}
	array_each(descriptor, &capture->samples.descriptors)
		if (!array_add(&description->events.items[descriptor->event].ids, descriptor->id))
			return error_no_memory();
	return NULL;
}

const struct perf_event_attr *capture_attr_of(const struct capture *capture,
					      const struct perf_event_header *record)
{
	const struct event *first = capture->samples.events.items, *event = NULL;

	if (capture->samples.events.count > 1)
		event = map_get(&capture->event_by_id, record_peek_id(record, &first->attr))
				.pointer;
	return event ? &event->attr : &first->attr;
}
