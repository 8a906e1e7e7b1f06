/* What the recorder asks of the kernel for each event. */
#include "recorder/attrs.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/scoped.h"
#include "ring/sideband.h"

static void follow_from_exec(struct perf_event_attr *attr)
{
	attr->size = sizeof(*attr);
	attr->disabled = attr->enable_on_exec = attr->inherit = 1;
	attr->sample_id_all = attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->read_format = READ_FORMAT_LOST;
}

struct event attrs_sideband_event(void)
{
	struct event event = {
		.name = "dummy:u",
		.levels_chosen = true,
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .exclude_kernel = 1,
			  .exclude_hv = 1,
			  .mmap = 1,
			  .mmap2 = 1,
			  .build_id = 1,
			  .comm = 1,
			  .comm_exec = 1,
			  .task = 1 },
	};

	follow_from_exec(&event.attr);
	sideband_prepare(&event.attr);
	return event;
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

static void ask_for_samples(struct perf_event_attr *attr, const struct record_options *options,
			    uint64_t frequency)
{
	follow_from_exec(attr);
	attr->watermark = 1;
	attr->freq = frequency != 0;
	attr->sample_period = frequency ?: options->period;
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	/* With a fixed period, asking for it would make software events sample every occurrence. */
	if (frequency)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (options->events->count > 1)
		attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
}

static struct tacho_error *try_open(struct event *event, struct event_place place)
{
	scoped_fd fd = -1;

	return event_open(event, place, &fd);
}

static struct tacho_error *replace_by_clock(struct event *event)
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
	return buffer_error(&name);
}

static struct tacho_error *settle(struct event *event, struct event_place place,
				  const struct notices *notices)
{
	struct tacho_error *error = try_open(event, place);

	if (!error || !event_is_cycles(&event->attr) || !event_is_unsupported(error))
		return error;
	tacho_error_free(error);
	TRY(replace_by_clock(event));
	TRY(try_open(event, place));
	notice(notices, "this machine cannot sample cycles (no PMU); sampling cpu-clock instead");
	return NULL;
}

struct tacho_error *attrs_choose(const struct record_options *options,
				 const struct allowance *allowance, struct event_place place)
{
	uint64_t frequency = MIN(options->frequency, allowance->max_sample_rate);
	bool narrowed = false;

	if (frequency < options->frequency)
		notice(options->notices,
		       "sampling at %lu Hz, the most that kernel.perf_event_max_sample_rate allows",
		       frequency);
	array_each(event, options->events) {
		ask_for_samples(&event->attr, options, frequency);
		ask_for_stacks(&event->attr, options->stacks, allowance);
		TRY(settle(event, place, options->notices));
		narrowed |= event->narrowed_to_user;
	}
	if (narrowed)
		notice(options->notices, "sampling user mode only; the kernel needs root or "
					 "kernel.perf_event_paranoid=1");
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
