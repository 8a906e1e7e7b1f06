/* The kernel's side of a recording. */
#include "recorder/capture.h"

#include <poll.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recorder/describe.h"
#include "recorder/scope.h"
#include "ring/decode.h"
#include "system/settle.h"

static void source_deinit(struct source *source)
{
	event_set_deinit(&source->set);
	target_deinit(&source->target);
}

void capture_close(struct capture *capture)
{
	if (!capture->options)
		return;
	array_each(source, &capture->sources)
		source_deinit(source);
	free(capture->sources.items);
	source_deinit(&capture->sideband);
	run_times_close(&capture->run_times);
	rings_close(&capture->rings);
	probes_remove(&capture->probes);
	description_deinit(&capture->description);
	free(capture->origins.items);
	for (struct origin_index *index = capture->index, *older; index; index = older) {
		older = index->older;
		map_deinit(&index->by_id);
		free(index);
	}
}

static const char *cgroup_of(const struct record_options *options, enum role role, size_t event)
{
	const struct record_scope *scope = &options->scope;
	/* Those that serve go with the first; but a wait may end anywhere. */
	size_t index = role == ROLE_STORED ? event : 0;
	bool is_bound = role != ROLE_WAKEUPS && role != ROLE_RETURNS;

	return is_bound && index < scope->cgroups.count && *scope->cgroups.items[index]
		       ? scope->cgroups.items[index]
		       : NULL;
}

static struct tacho_error *add_sources(struct capture *capture, const struct choice *choice,
				       int command)
{
	for (size_t leader = 0, size; leader < choice->events.count; leader += size) {
		struct source added = { .role = choice->roles.items[leader],
					.target.cgroup_fd = -1,
					.first_event = leader };

		if (!array_add(&capture->sources, added))
			return error_no_memory();
		struct source *source = &capture->sources.items[capture->sources.count - 1];

		size = events_group_size(&choice->events, leader);
		TRY(events_copy(&(struct tacho_events){ &choice->events.items[leader], size, size },
				&source->set.events));

		TRY(scope_of_samples(capture->options, command,
				     cgroup_of(capture->options, source->role, leader),
				     &source->target));
		source->is_enabled = source->target.starts_at_exec;
		if (source->target.inherits)
			TRY(probes_plant(&capture->probes, &source->set.events));
	}
	return NULL;
}

static struct tacho_error *open_source(struct capture *capture, struct source *source)
{
	struct event_set *set = &source->set;

	array_each(event, &set->events)
		if (event->attr.sample_type & PERF_SAMPLE_STACK_USER)
			event->attr.sample_stack_user = (uint32_t)capture->rings.plan.stack_copy;
	struct tacho_error *error = event_set_open(set, &source->target, false);

	if (error && tacho_error_errno(error) == EINVAL && set->events.items->reads_group &&
	    source->target.inherits) {
		tacho_error_free(error);
		event_set_close(set);
		source->target.inherits = false;
		error = event_set_open(set, &source->target, false);
		if (!error)
			limit_notice(
				capture->options->limits, capture->options->notices,
				"missing-threads",
				"new threads and children are left out: following them with :S "
				"needs Linux 6.12");
	}
	if (error && tacho_error_errno(error) == EOPNOTSUPP && capture->options->branches)
		return error_advise(error_wrap(error, "cannot record branches"),
				    "-b and -j need a hardware event, on a processor that records "
				    "branches (LBR or BRBE); virtual machines seldom have one");
	if (error && tacho_error_errno(error) == EINVAL &&
	    !clock_suits_any_event(capture->options->clock))
		return error_advise(error, "only software events can have that clock; drop -k, or "
					   "give monotonic_raw");
	return error ?: rings_connect(&capture->rings.samples, set, -1);
}

/* Events of a CPU go on from one thread to the next, and so miss none. */
static bool misses_short_threads(const struct source *source)
{
	const struct event *event = source->set.events.items;

	return source->target.inherits && !event->reads_group && !event->attr.exclude_user &&
	       (event_is_clock(&event->attr) || event_is_cycles(&event->attr));
}

/* The side-band comes first, so that nothing can inherit the samples' events without it. */
static struct tacho_error *open_all(struct capture *capture, struct ring_needs needs)
{
	struct source *sideband = &capture->sideband;

	if (misses_short_threads(capture->sources.items)) {
		capture->sources.items->set.events.items->attr.read_format |=
			PERF_FORMAT_TOTAL_TIME_RUNNING;
		run_times_open(&capture->run_times, &capture->sources.items->target);
	}
	TRY(event_set_open(&sideband->set, &sideband->target, false));
	TRY(rings_open(&capture->rings, needs, &capture->sources.items->target.cpus,
		       &sideband->target.cpus, capture->options->clock));
	TRY(rings_connect(&capture->rings.sideband, &sideband->set, -1));
	sideband->is_enabled = true;
	if (!sideband->target.starts_at_exec) {
		TRY(event_set_enable(&sideband->set, true));
		processes_let_forks_finish(&capture->sideband.target.processes);
		TRY(event_set_enable(&sideband->set, true));
	}
	array_each(source, &capture->sources) {
		/* Threads may have come and gone since it was resolved. */
		if (source->target.threads.count)
			TRY(target_refresh(&source->target, &(bool){ false }));
		TRY(open_source(capture, source));
	}
	run_times_map(&capture->run_times);
	return NULL;
}

static struct tacho_error *say_descriptors_needed(struct tacho_error *error,
						  const struct capture *capture, size_t events)
{
	const size_t for_binaries = 100;
	const struct target *target = &capture->sideband.target;
	size_t on_each_cpu = (events + 1) * MAX(target->threads.count, 1) + 4;

	if (!error || tacho_error_errno(error) != EMFILE)
		return error;
	return error_advise(error, "raise `ulimit -n`: this recording needs %zu descriptors",
			    on_each_cpu * cpus_count(&target->cpus) + for_binaries);
}

static void mention_fallbacks(const struct capture *capture, const struct choice *choice)
{
	const struct notices *notices = capture->options->notices;
	struct limit_list *limits = capture->options->limits;
	bool is_narrowed = false, may_miss_threads = capture->sideband.set.may_miss_threads;

	array_each(source, &capture->sources) {
		may_miss_threads |= source->set.may_miss_threads;
		array_each(event, &source->set.events)
			is_narrowed |= event->narrowed_to_user;
	}
	if (choice->fell_back_to_clock)
		attrs_mention_lack_of_cycles(notices);
	if (choice->lacks_stops)
		notice(notices, "time off the CPU will have no stacks; they need root or "
				"kernel.perf_event_paranoid=1");
	if (is_narrowed)
		limit_notice(limits, notices, LIMIT_USER_MODE, USER_MODE_NOTICE);
	if (capture->sources.items->target.barred)
		limit_notice(limits, notices, "missing-threads", BARRED_NOTICE,
			     capture->sources.items->target.barred);
	if (may_miss_threads)
		limit_notice(limits, notices, "missing-threads",
			     "threads were starting so fast that some of those that started while "
			     "tacho attached may be missing");
}

static void mention_reductions(const struct ring_plan *plan, const struct ring_needs *needs,
			       const struct notices *notices)
{
	const char *remedy = needs->ring_size || !plan->is_tight ? "raise -m" : "raise `ulimit -l`";

	if (plan->stack_copy && plan->stack_copy < (needs->stack_copy ?: LARGEST_STACK_COPY))
		notice(notices,
		       "rings are %zu KiB, so stacks are copied up to %zu KiB; for more, %s or "
		       "lower the rate",
		       plan->sample_ring / KIB, (plan->stack_copy + KIB / 2) / KIB, remedy);
	else if (plan->is_tight && !needs->ring_size)
		notice(notices, "rings are reduced to %zu KiB; if samples are lost, %s",
		       plan->sample_ring / KIB, remedy);
}

static struct tacho_error *index_origins(struct capture *capture)
{
	struct origin_index *index = calloc(1, sizeof(*index));
	bool ok = true;

	if (!index)
		return error_no_memory();
	array_each(source, &capture->sources)
		array_each(descriptor, &source->set.descriptors)
			ok &= map_put(
				&index->by_id, descriptor->id,
				&capture->origins.items[source->first_event + descriptor->event]);
	index->older = capture->index;
	capture->index = index;
	return ok ? NULL : error_no_memory();
}

static struct tacho_error *list_origins(struct capture *capture)
{
	array_each(source, &capture->sources) {
		array_each(event, &source->set.events) {
			struct origin origin = { source->role, event->attr, NULL };

			if (source->role == ROLE_STORED)
				origin.stored =
					&capture->description.events.items[capture->origins.count];
			if (!array_add(&capture->origins, origin))
				return error_no_memory();
		}
	}
	return index_origins(capture);
}

struct tacho_error *capture_open(struct capture *capture, const struct record_options *options,
				 int command)
{
	scoped(choice_deinit) struct choice choice = { 0 };
	struct allowance allowance = allowance_read("");

	*capture = (struct capture){ .options = options,
				     .command = command,
				     .start = clock_ns(options->clock),
				     .sideband.target.cgroup_fd = -1 };
	TRY(scope_of_sideband(options, command, &capture->sideband.target));
	TRY(attrs_choose_sideband(options, &capture->sideband.set.events));
	TRY(attrs_choose(options, &allowance, &choice));
	TRY(add_sources(capture, &choice, command));
	probes_guard(&capture->probes, &capture->sideband.set.events.items->attr);
	struct ring_needs needs = {
		.rate = attrs_sample_rate(&choice),
		.copies_stacks = options->stacks == STACKS_UNWOUND,
		.stack_copy = options->stack_copy,
		/* There -m is the size of what is kept. */
		.ring_size = options->overwrites ? 0 : options->ring_size,
		.budget = allowance.ring_bytes,
		.cpus = cpus_count(&capture->sideband.target.cpus),
		.page_size = ring_page_size(),
	};

	capture->is_event_driven = !needs.rate;
	capture->wakee_offset = choice.wakee_offset;
	struct tacho_error *error = scope_explain_denial(open_all(capture, needs), &choice.events,
							 &capture->sideband.target);

	TRY(say_descriptors_needed(error, capture, choice.events.count));
	mention_fallbacks(capture, &choice);
	mention_reductions(&capture->rings.plan, &needs, options->notices);
	TRY(describe_capture(capture, &capture->description));
	if (misses_short_threads(capture->sources.items))
		capture->completed = capture->description.events.items;
	return list_origins(capture);
}

/* With or without its modifiers. */
static bool has_event(const struct source *source, const char *name)
{
	array_each(event, &source->set.events)
		if (starts_with(event->name, name) && strchr(":", event->name[strlen(name)]))
			return true;
	return false;
}

bool capture_is_sampling(const struct capture *capture)
{
	array_each(source, &capture->sources)
		if (source->role == ROLE_STORED && source->is_enabled)
			return true;
	return false;
}

/* The events that serve come last, and are enabled as long as any other is. */
static struct tacho_error *enable_once(struct capture *capture, const char *name, bool enabled)
{
	bool found = false;

	array_each(source, &capture->sources) {
		bool serves = source->role != ROLE_STORED;

		if (!serves && name && !has_event(source, name))
			continue;
		found |= !serves;
		source->is_enabled = serves ? capture_is_sampling(capture) : enabled;
		TRY(event_set_enable(&source->set, source->is_enabled));
	}
	run_times_enable(&capture->run_times, capture->sources.items->is_enabled);
	return found ? NULL : error_new(ENOENT, "no event is called '%s'", name);
}

struct tacho_error *capture_enable(struct capture *capture, const char *name, bool enabled)
{
	TRY(enable_once(capture, name, enabled));
	if (capture->channel) {
		channel_set_paused(capture->channel, !enabled);
		return NULL;
	}
	processes_let_forks_finish(&capture->sideband.target.processes);
	return enable_once(capture, name, enabled);
}

struct tacho_error *capture_stop(struct capture *capture)
{
	if (capture->channel)
		capture->channel->header->is_paused = true;
	TRY(enable_once(capture, NULL, false));
	return event_set_enable(&capture->sideband.set, false);
}

static struct tacho_error *reopen(struct source *source, const struct ring_set *rings, int cpu)
{
	TRY(event_set_reopen(&source->set, &source->target, cpu));
	return rings_connect(rings, &source->set, cpu);
}

/* Events that follow threads live on by themselves. */
struct tacho_error *capture_revive(struct capture *capture, int cpu)
{
	if (!cpus_has(&capture->sideband.target.cpus, cpu))
		return error_new(ENODEV, "it was offline at the start");
	TRY(reopen(&capture->sideband, &capture->rings.sideband, cpu));
	TRY(event_set_enable(&capture->sideband.set, true));
	array_each(source, &capture->sources)
		TRY(reopen(source, &capture->rings.samples, cpu));
	TRY(index_origins(capture));
	array_each(source, &capture->sources)
		TRY(event_set_enable(&source->set, source->is_enabled));
	return NULL;
}

bool capture_is_hung_up(struct capture *capture)
{
	const struct event_set *set = &capture->sources.items->set;

	if (capture_is_cpu_wide(capture))
		return false;
	for (; capture->groups_hung_up < set->groups.count; capture->groups_hung_up++) {
		struct pollfd polled = {
			.fd = group_descriptors(set, &set->groups.items[capture->groups_hung_up])
				      ->fd
		};

		if (poll(&polled, 1, 0) <= 0 || !(polled.revents & POLLHUP))
			return false;
	}
	return true;
}

const char *capture_engine(const struct capture *capture)
{
	if (!capture->channel)
		return "kernel";
	return agent_plan_uses_timers(&capture->channel->header->plan) ? "timer" : "agent";
}

uint64_t capture_lost(const struct capture *capture)
{
	uint64_t lost = capture->channel ? capture->channel->header->lost : 0;

	array_each(source, &capture->sources)
		lost += event_set_lost(&source->set);
	return lost;
}

const struct origin *capture_origin_by_id(const struct capture *capture, uint64_t id)
{
	return map_get(&capture->index->by_id, id).pointer ?: capture->origins.items;
}

const struct origin *capture_origin_of(const struct capture *capture,
				       const struct perf_event_header *record)
{
	const struct origin *first = capture->origins.items;

	return capture->origins.count > 1
		       ? capture_origin_by_id(capture, record_peek_id(record, &first->attr))
		       : first;
}
