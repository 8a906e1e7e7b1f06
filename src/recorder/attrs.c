/* What the recorder asks of the kernel for each event. */
#include "recorder/attrs.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/scoped.h"
#include "event/sampling.h"
#include "ring/sideband.h"

struct tacho_error *attrs_choose_sideband(struct tacho_events *out)
{
	TRY(sideband_add_carrier(out));
	struct perf_event_attr *attr = &out->items->attr;

	sideband_prepare(attr, TACHO_WATCH_MMAP | TACHO_WATCH_COMM | TACHO_WATCH_TASKS);
	attr->build_id = 1;
	attr->read_format = READ_FORMAT_LOST;
	return NULL;
}

static void ask_for_stacks(struct perf_event_attr *attr, enum stack_mode stacks,
			   const struct allowance *allowance)
{
	if (stacks == STACKS_NONE)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = (uint16_t)MIN(allowance->max_stack, WALK_MOST_FRAMES);
	if (stacks != STACKS_UNWOUND)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = ARCH_NATIVE->perf_register_mask;
	attr->exclude_callchain_user = 1;
}

struct tacho_error *attrs_replace_by_clock(struct event *event)
{
	scoped_buffer name = { 0 };

	buffer_text(&name, "cpu-clock");
	if (event->levels_chosen)
		buffer_printf(&name, ":%s%s", event->attr.exclude_user ? "" : "u",
			      event->attr.exclude_kernel ? "" : "k");
	char *copy = strdup(buffer_string(&name));

	if (!copy)
		return error_no_memory();
	free(event->name);
	event->name = copy;
	event->attr.type = PERF_TYPE_SOFTWARE;
	event->attr.config = PERF_COUNT_SW_CPU_CLOCK;
	event->attr.precise_ip = 0;
	event->variants.count = 0;
	return buffer_error(&name);
}

static struct tacho_error *check_recordable(const struct event *event)
{
	if (event->attr.type == PERF_TYPE_TRACEPOINT || event->probe || event->reads_group)
		return error_advise(
			error_new(
				ENOTSUP,
				"tacho record does not support tracepoints, probes or :S, as in %s",
				event->name),
			"record a hardware or software event, or a breakpoint");
	return NULL;
}

struct tacho_error *attrs_choose(const struct record_options *options,
				 const struct allowance *allowance, struct tacho_events *out)
{
	bool is_clamped = false;

	TRY(events_copy(options->events, out));
	array_each(event, out) {
		TRY(check_recordable(event));
		sampling_prepare(event, options->frequency, options->period,
				 out->count > 1 ? PERF_SAMPLE_IDENTIFIER : 0);
		ask_for_stacks(&event->attr, options->stacks, allowance);
		if (event->attr.freq && event->attr.sample_freq > allowance->max_sample_rate) {
			event->attr.sample_freq = allowance->max_sample_rate;
			is_clamped = true;
		}
	}
	if (is_clamped)
		notice(options->notices,
		       "sampling at %lu Hz, the most that kernel.perf_event_max_sample_rate allows",
		       allowance->max_sample_rate);
	return NULL;
}

void attrs_apply_plan(struct tacho_events *events, const struct ring_plan *plan)
{
	array_each(event, events) {
		event->attr.wakeup_watermark = (uint32_t)plan->wakeup_bytes;
		event->attr.sample_stack_user = (uint32_t)plan->stack_copy;
	}
}

uint64_t attrs_sample_rate(const struct tacho_events *events)
{
	/* The kernel's clock events go no faster, whatever is asked. */
	const uint64_t shortest_period = 10000;
	uint64_t rate = 0;

	array_each(event, events) {
		const struct perf_event_attr *attr = &event->attr;

		if (!attr->freq && !event_is_clock(attr))
			return 0;
		rate += attr->freq ? attr->sample_freq
				   : 1 + SECOND / MAX(attr->sample_period, shortest_period);
	}
	return rate;
}

struct perf_event_attr attrs_as_stored(const struct perf_event_attr *opened,
				       const struct perf_event_attr *sideband)
{
	struct perf_event_attr attr = *opened;

	attr.sample_type &= ~(__u64)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	attr.sample_regs_user = attr.sample_stack_user = 0;
	attr.exclude_callchain_user = 0;
	attr.read_format = PERF_FORMAT_ID;
	if (sideband) {
		attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
		attr.build_id = sideband->build_id;
	}
	return attr;
}
