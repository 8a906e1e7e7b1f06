/* What the recorder asks of the kernel for each event. */
#include "recorder/attrs.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "event/open.h"
#include "event/sampling.h"
#include "ring/sideband.h"
#include "system/sysfile.h"
#include "system/tracefs.h"

void choice_deinit(struct choice *choice)
{
	events_deinit(&choice->events);
	free(choice->roles.items);
}

struct tacho_error *attrs_choose_sideband(const struct record_options *options,
					  struct tacho_events *out)
{
	TRY(sideband_add_carrier(out));
	struct event *event = out->items;

	sideband_prepare(&event->attr,
			 TACHO_WATCH_MMAP | TACHO_WATCH_COMM | TACHO_WATCH_TASKS |
				 (records_data_mappings(options) ? TACHO_WATCH_MMAP_DATA : 0));
	event->attr.build_id = 1;
	event->attr.clockid = options->clock;
	/* It is opened first, and a refusal should speak of what the user asked for. */
	free(event->name);
	event->name = strdup(options->events->items->name);
	return event->name ? NULL : error_no_memory();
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
	/* With a precise event, only the kernel's callchain says where the registers were taken. */
	attr->exclude_callchain_user = !attr->precise_ip;
}

static struct tacho_error *try_on_ourselves(const struct event *event)
{
	struct tacho_events copy = { 0 };
	struct event alone = *event;
	scoped_fd fd = -1;
	struct tacho_error *error =
		events_copy(&(struct tacho_events){ &alone, 1, 1 }, &copy)
			?: event_open(copy.items, copy.items->variants.items,
				      (struct event_place){ 0, -1, -1, -1 }, &fd);

	events_deinit(&copy);
	return error;
}

void attrs_turn_into_clock(struct perf_event_attr *attr)
{
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->precise_ip = 0;
	if (!attr->freq)
		attr->sample_period = MAX(attr->sample_period, SHORTEST_CLOCK_PERIOD);
}

void attrs_mention_lack_of_cycles(const struct notices *notices)
{
	notice(notices, "this machine cannot sample cycles (no PMU); sampling cpu-clock instead");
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
	attrs_turn_into_clock(&event->attr);
	event->variants.count = 0;
	return buffer_error(&name);
}

static struct tacho_error *fall_back_from_cycles(struct choice *choice, struct event *event)
{
	struct tacho_error *refusal =
		event_is_cycles(&event->attr) ? try_on_ourselves(event) : NULL;
	bool is_missing = refusal && event_is_unsupported(refusal);

	tacho_error_free(refusal);
	choice->fell_back_to_clock |= is_missing;
	return is_missing ? replace_by_clock(event) : NULL;
}

static uint64_t extra_fields(const struct record_options *options, const struct event *event)
{
	/* A probe may become a tracepoint, and `perf report` crashes on one without its payload. */
	bool has_payload = event->attr.type == PERF_TYPE_TRACEPOINT || event->probe;

	return options->fields | (options->scope.cpus ? PERF_SAMPLE_CPU : 0) |
	       (has_payload ? PERF_SAMPLE_RAW | PERF_SAMPLE_CPU : 0);
}

bool attrs_clamp_rate(struct perf_event_attr *attr, uint64_t most, const struct notices *notices)
{
	if (!attr->freq || attr->sample_freq <= most)
		return false;
	attr->sample_freq = most;
	notice(notices,
	       "sampling at %lu Hz, the most that kernel.perf_event_max_sample_rate allows", most);
	return true;
}

static struct tacho_error *choose_stored(const struct record_options *options,
					 const struct allowance *allowance, struct choice *out)
{
	bool is_clamped = false;

	TRY(events_copy(options->events, &out->events));
	array_each(event, &out->events) {
		struct perf_event_attr *attr = &event->attr;

		sampling_prepare(event, options->frequency, options->period,
				 extra_fields(options, event));
		is_clamped |= attrs_clamp_rate(attr, allowance->max_sample_rate,
					       is_clamped ? NULL : options->notices);
		TRY(fall_back_from_cycles(out, event));
		if (event != &out->events.items[event->leader] &&
		    out->events.items[event->leader].reads_group) {
			attr->sample_type &= ~(__u64)PERF_SAMPLE_RAW;
			continue;
		}
		ask_for_stacks(attr, options->stacks, allowance);
		attr->sample_type |= options->branches ? PERF_SAMPLE_BRANCH_STACK : 0;
		attr->branch_sample_type = options->branches;
	}
	return sampling_arrange_groups(&out->events);
}

/* Gives the events that have none yet the role. */
static struct tacho_error *assign_role(struct choice *choice, enum role role)
{
	while (choice->roles.count < choice->events.count) {
		struct event *event = &choice->events.items[choice->roles.count];

		if (role != ROLE_STORED)
			sampling_prepare(event, 0, 1, PERF_SAMPLE_CPU);
		if (!array_add(&choice->roles, role))
			return error_no_memory();
	}
	return NULL;
}

static struct event *last_event(const struct choice *choice)
{
	return &choice->events.items[choice->events.count - 1];
}

static void drop_last_event(struct choice *choice)
{
	events_truncate(&choice->events, choice->events.count - 1);
	choice->roles.count = MIN(choice->roles.count, choice->events.count);
}

static struct tacho_error *choose_switches(struct choice *choice, enum role role)
{
	TRY(sideband_add_carrier(&choice->events));
	last_event(choice)->attr.context_switch = 1;
	return assign_role(choice, role);
}

/* 0 if the tracepoint does not say. */
static size_t find_wakee_offset(void)
{
	static const char field[] = " pid;\toffset:";
	scoped(tracefs_deinit) struct tracefs tracefs = { 0 };
	scoped_buffer storage = { 0 };
	struct tacho_error *error = tracefs_open("", &tracefs);
	const char *format =
		error ? NULL
		      : sysfile_text(&storage, tracefs.mount, "/events/sched/sched_wakeup/format");
	const char *found = format ? strstr(format, field) : NULL;

	tacho_error_free(error);
	return found ? strtoul(found + strlen(field), NULL, 10) : 0;
}

/*
 * Older kernels give this tracepoint to the events of the thread that is woken, too. On others a
 * wake-up is seen only if a recorded thread is running where it happens.
 */
static struct tacho_error *choose_wakeups(const struct allowance *allowance, struct choice *choice)
{
	choice->wakee_offset =
		allowance->has_perfmon || allowance->paranoid < 0 ? find_wakee_offset() : 0;
	if (!choice->wakee_offset)
		return NULL;
	TRY(events_parse(&choice->events, "", "sched:sched_wakeup"));
	last_event(choice)->attr.sample_type = PERF_SAMPLE_RAW;
	return assign_role(choice, ROLE_WAKEUPS);
}

static struct tacho_error *choose_stops(const struct record_options *options,
					const struct allowance *allowance, struct choice *choice)
{
	TRY(events_parse(&choice->events, "", "context-switches"));
	TRY(assign_role(choice, ROLE_STOPS));
	struct tacho_error *refusal = try_on_ourselves(last_event(choice));

	ask_for_stacks(&last_event(choice)->attr, options->stacks, allowance);
	choice->lacks_stops = refusal;
	if (refusal)
		drop_last_event(choice);
	tacho_error_free(refusal);
	return NULL;
}

struct tacho_error *attrs_choose(const struct record_options *options,
				 const struct allowance *allowance, struct choice *out)
{
	TRY(choose_stored(options, allowance, out));
	TRY(assign_role(out, ROLE_STORED));
	TRY(events_add_copies(&options->rotation.triggers, &out->events));
	TRY(assign_role(out, ROLE_TRIGGER));
	if (options->off_cpu || options->stores_switches)
		TRY(choose_switches(out, ROLE_SWITCHES));
	if (options->off_cpu && options->scope.cgroups.count && *options->scope.cgroups.items[0])
		TRY(choose_switches(out, ROLE_RETURNS));
	if (options->off_cpu && options->stacks != STACKS_NONE)
		TRY(choose_stops(options, allowance, out));
	if (options->off_cpu && clock_suits_any_event(options->clock))
		TRY(choose_wakeups(allowance, out));
	array_each(event, &out->events) {
		event->attr.clockid = options->clock;
		event->attr.exclude_callchain_kernel = options->user_stacks_only;
		event->attr.sample_type |= out->events.count > 1 ? PERF_SAMPLE_IDENTIFIER : 0;
	}
	return NULL;
}

uint64_t attrs_sample_rate(const struct choice *choice)
{
	uint64_t rate = 0;

	for (size_t i = 0; i < choice->events.count; i++) {
		const struct perf_event_attr *attr = &choice->events.items[i].attr;
		enum role role = choice->roles.items[i];

		if ((role != ROLE_STORED && role != ROLE_STOPS) || !attr->sample_period)
			continue;
		if (!attr->freq && !event_is_clock(attr))
			return 0;
		rate += attr->freq ? attr->sample_freq : 1 + SECOND / attr->sample_period;
	}
	return rate;
}

/* Each count of a group that is read becomes a sample of its own, like the leader's. */
static void spell_out_group_read(struct perf_event_attr *attr, const struct event *event,
				 const struct event *leader)
{
	const uint64_t leaders_alone = PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK;

	attr->sample_type = (leader->attr.sample_type | PERF_SAMPLE_PERIOD) &
			    ~(PERF_SAMPLE_READ | (event == leader ? 0 : leaders_alone));
	/* Such a sample has no payload, without which it must not pass for a tracepoint's. */
	if (event != leader && attr->type == PERF_TYPE_TRACEPOINT) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_DUMMY;
	}
	attr->freq = leader->attr.freq;
	attr->sample_period = leader->attr.sample_period;
	attr->sample_regs_user = leader->attr.sample_regs_user;
	attr->sample_stack_user = leader->attr.sample_stack_user;
	attr->exclude_callchain_user = leader->attr.exclude_callchain_user;
}

struct perf_event_attr attrs_as_stored(const struct record_options *options,
				       const struct event *event, const struct event *leader)
{
	struct perf_event_attr attr = event->attr;

	if (leader->reads_group)
		spell_out_group_read(&attr, event, leader);
	if (!options->keeps_stacks) {
		attr.sample_type &= ~(__u64)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
		attr.sample_regs_user = attr.sample_stack_user = 0;
		attr.exclude_callchain_user = 0;
	}
	attr.read_format = PERF_FORMAT_ID;
	return attr;
}

void attrs_claim_sideband(const struct record_options *options,
			  const struct perf_event_attr *sideband, struct perf_event_attr *first)
{
	first->mmap = first->mmap2 = first->comm = first->comm_exec = first->task = 1;
	first->build_id = sideband->build_id;
	first->mmap_data = sideband->mmap_data;
	first->context_switch = options->stores_switches;
}

struct perf_event_attr attrs_of_wait(enum wait_kind kind, const struct perf_event_attr *first)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.config1 = kind,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
			       (first->sample_type & (PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN)),
		.read_format = PERF_FORMAT_ID,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = first->clockid,
	};
}
