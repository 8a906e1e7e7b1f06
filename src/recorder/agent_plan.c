/* How the agent is to sample. */
#include "recorder/agent_plan.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "event/broker_client.h"
#include "event/obstacle.h"
#include "event/refusal.h"
#include "event/sampling.h"
#include "event/signalled.h"
#include "recorder/attrs.h"
#include "recording/description.h"
#include "ring/ring.h"
#include "system/tracefs.h"

#define KEEP_TEXT(field, text) \
	(snprintf(field, sizeof(field), "%s", (text) ?: "") < (int)sizeof(field))

struct tacho_error *agent_plan_open(struct agent_plan *plan, int tid, int *fd,
				    struct perf_event_mmap_page **ring)
{
	/* The levels are settled: falling back would rename the event. */
	struct event event = { .name = plan->name,
			       .attr = plan->attr,
			       .filter = *plan->filter ? plan->filter : NULL,
			       .probe = *plan->probe ? plan->probe : NULL,
			       .levels_chosen = true };
	scoped_fd opened = -1;

	if (plan->way == BY_BROKER)
		return broker_open_event(plan->broker, &event, tid, plan->cpu, fd, ring);
	TRY(event_open(&event, NULL, (struct event_place){ tid, plan->cpu, -1, -1 }, &opened));
	TRY(ring_map_pages(opened, signalled_ring_size(&plan->attr), true, ring));
	*fd = fd_take(&opened);
	return NULL;
}

void agent_plan_unmap(const struct agent_plan *plan, struct perf_event_mmap_page *ring)
{
	munmap(ring, ring_page_size() + signalled_ring_size(&plan->attr));
}

static void narrow_to_user(struct agent_plan *plan, bool by_sigtrap)
{
	plan->attr.exclude_kernel = plan->attr.exclude_hv = 1;
	signalled_prepare(&plan->attr, false, by_sigtrap);
}

/* Any other signal that is raised in the kernel would cut short a wait that is about to begin. */
void agent_plan_avoid_sigtrap(struct agent_plan *plan)
{
	if (plan->needs_kernel)
		signalled_prepare(&plan->attr, plan->attr.sample_type & PERF_SAMPLE_CALLCHAIN,
				  false);
	else
		narrow_to_user(plan, false);
}

static struct tacho_error *try_out(struct agent_plan *plan)
{
	struct perf_event_mmap_page *ring = NULL;
	scoped_fd fd = -1;

	TRY(agent_plan_open(plan, gettid(), &fd, &ring));
	agent_plan_unmap(plan, ring);
	return NULL;
}

static void turn_into_clock(struct agent_plan *plan, const char *name)
{
	attrs_turn_into_clock(&plan->attr);
	snprintf(plan->name, sizeof(plan->name), "%s", name);
}

static struct tacho_error *settle_event(const struct record_options *options,
					struct agent_plan *plan)
{
	bool is_narrowed = false, is_replaced = false;

	for (struct tacho_error *error; (error = try_out(plan)); tacho_error_free(error)) {
		int errnum = tacho_error_errno(error);

		if (errnum == EACCES && !plan->attr.exclude_kernel && !plan->needs_kernel) {
			narrow_to_user(plan, plan->attr.sigtrap);
			is_narrowed = true;
		} else if (event_is_unsupported(error) && event_is_cycles(&plan->attr)) {
			turn_into_clock(plan, "cpu-clock");
			is_replaced = true;
		} else {
			return error;
		}
	}
	if (is_replaced)
		attrs_mention_lack_of_cycles(options->notices);
	if (is_narrowed)
		notice(options->notices, "sampling user mode only; the kernel needs %s",
		       plan->way == BY_BROKER ? "the broker's --allow-kernel"
					      : "root or kernel.perf_event_paranoid=1");
	return NULL;
}

/* Each sample would cause the next. */
static bool is_caused_by_signals(const char *name)
{
	static const char *const patterns[] = { "raw_syscalls:*", "signal:*", "*sigreturn*" };

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

static struct tacho_error *plan_events(const struct record_options *options,
				       const struct event *event, struct agent_plan *plan)
{
	const struct event_variant *variant = event->variants.items;
	bool was_asked_for_kernel = !event->attr.exclude_kernel;

	if (is_caused_by_signals(event->name))
		return error_advise(
			error_new(EINVAL, "the agent cannot sample %s, which its own signals cause",
				  event->name),
			"use --engine kernel");
	if (event->variants.count > 1 && event_is_cycles(&event->attr) && event->attr.freq) {
		turn_into_clock(plan, "cpu-clock");
		notice(options->notices,
		       "the agent has one event for each thread, and cycles needs one for each "
		       "core type; sampling cpu-clock instead");
	} else if (event->variants.count > 1) {
		return error_advise(error_new(EINVAL,
					      "the agent has one event for each thread, and %s "
					      "needs one for each core type",
					      event->name),
				    "name one type, as in cpu_core/%s/", event->name);
	} else if (variant) {
		plan->attr.type = variant->type;
		plan->attr.config = variant->config;
		plan->attr.config1 = variant->config1;
		plan->attr.config2 = variant->config2;
	}
	plan->needs_kernel = was_asked_for_kernel &&
			     (event->levels_chosen || event_happens_only_in_kernel(event));
	signalled_prepare(&plan->attr, plan->stacks != STACKS_NONE && !options->user_stacks_only,
			  true);
	if (!sigtrap_is_safe())
		agent_plan_avoid_sigtrap(plan);
	TRY(settle_event(options, plan));
	plan->lacks_kernel = was_asked_for_kernel && plan->attr.exclude_kernel;
	if (!sigtrap_is_safe() && was_asked_for_kernel)
		notice(options->notices, plan->needs_kernel
						 ? "before Linux 6.12, the agent's samples in the "
						   "kernel can make system calls fail with EINTR"
						 : "sampling user mode only; before Linux 6.12 the "
						   "agent cannot sample the kernel safely");
	return NULL;
}

static struct tacho_error *plan_timers(const struct record_options *options,
				       struct agent_plan *plan)
{
	if (!event_is_clock(&plan->attr) && !(event_is_cycles(&plan->attr) && plan->attr.freq))
		return error_advise(error_new(EINVAL, "timers cannot sample %s", plan->name),
				    "sample cpu-clock, or open the event with --engine agent, "
				    "through `tacho broker` if need be");
	plan->way = options->wall ? BY_WALL_TIMERS : BY_CPU_TIMERS;
	turn_into_clock(plan, options->wall ? WALL_CLOCK_NAME : "cpu-clock");
	narrow_to_user(plan, false);
	return NULL;
}

static struct tacho_error *refusal_of_all_events(const struct event *event, int obstacle)
{
	struct allowance allowance = allowance_read("");
	struct event in_user_mode = *event;

	in_user_mode.attr.exclude_kernel = 1;
	/* Up to this level, the kernel itself lets anyone sample in user mode. */
	if (obstacle == EACCES && allowance.under_seccomp && allowance.paranoid <= 2)
		obstacle = EPERM;
	return explain_refusal(&in_user_mode, (struct event_place){ 0, -1, -1, -1 }, obstacle,
			       &allowance);
}

/* Without the event that it names. */
static const char *cause_of(const struct tacho_error *refusal)
{
	const char *message = tacho_error_message(refusal), *cause = strstr(message, ": ");

	return cause ? cause + 2 : message;
}

struct tacho_error *agent_plan_blame_refusal(const struct record_options *options,
					     struct tacho_error *error)
{
	struct tacho_error *refusal =
		refusal_of_all_events(options->events->items, obstacle_to_any_event());
	struct tacho_error *both =
		error_advise(error_new(tacho_error_errno(refusal), "%s, and %s", cause_of(refusal),
				       tacho_error_message(error)),
			     "%s; or %s", tacho_error_remedy(refusal) ?: "allow it",
			     tacho_error_remedy(error) ?: "try again");

	tacho_error_free(refusal);
	tacho_error_free(error);
	return both;
}

struct tacho_error *agent_plan_parse_events(struct tacho_events *events, const char *text,
					    bool has_broker)
{
	struct tacho_error *error = events_parse(events, "", text);
	struct tracefs tracefs = { 0 };

	if (!error || !has_broker || !strchr(text, ':'))
		return error;
	struct tacho_error *obstacle = tracefs_open("", &tracefs);

	tracefs_deinit(&tracefs);
	if (!obstacle)
		return error;
	tacho_error_free(obstacle);
	tacho_error_free(error);
	return tacho_events_add_attr(
		events, text,
		&(struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					   .type = PERF_TYPE_TRACEPOINT });
}

static struct tacho_error *plan_without_events(const struct record_options *options,
					       const struct event *event, int obstacle,
					       struct agent_plan *plan)
{
	struct tacho_error *refusal = refusal_of_all_events(event, obstacle);
	struct tacho_error *error = plan_timers(options, plan);

	if (error || options->engine != ENGINE_AUTO) {
		tacho_error_free(error);
		return refusal;
	}
	notice(options->notices, "%s; sampling with timers instead, at most once each kernel tick",
	       cause_of(refusal));
	tacho_error_free(refusal);
	return NULL;
}

static struct tacho_error *choose_way(const struct record_options *options,
				      const struct event *event, struct agent_plan *plan)
{
	if (options->engine == ENGINE_TIMER || options->wall)
		return plan_timers(options, plan);
	if (options->broker && options->engine == ENGINE_AGENT) {
		plan->way = BY_BROKER;
		return plan_events(options, event, plan);
	}
	int obstacle = obstacle_to_any_event();

	if (obstacle && !options->broker)
		return plan_without_events(options, event, obstacle, plan);
	if (obstacle) {
		plan->way = BY_BROKER;
		notice(options->notices,
		       "perf_event_open is refused here; sampling with the agent, through the "
		       "broker at %s",
		       options->broker);
	}
	return plan_events(options, event, plan);
}

struct tacho_error *agent_plan_make(const struct record_options *options, struct agent_plan *out)
{
	if (options->events->count != 1)
		return error_advise(error_new(EINVAL, "the agent samples one event, not %zu",
					      options->events->count),
				    "record them one at a time");
	struct event event = *options->events->items;
	/* The target may change its directory. */
	scoped_memory char *broker = options->broker ? realpath(options->broker, NULL) : NULL;

	sampling_prepare(&event, options->frequency, options->period, 0);
	if (event.attr.freq && options->engine != ENGINE_TIMER && !options->wall)
		attrs_clamp_rate(&event.attr, allowance_read("").max_sample_rate, options->notices);
	*out = (struct agent_plan){ .stacks = options->stacks,
				    .cpu = options->has_agent_cpu ? options->agent_cpu : -1,
				    .attr = event.attr };
	if (!KEEP_TEXT(out->name, event.name) || !KEEP_TEXT(out->filter, event.filter) ||
	    !KEEP_TEXT(out->probe, event.probe) ||
	    !KEEP_TEXT(out->broker, broker ?: options->broker))
		return error_advise(error_new(ENAMETOOLONG,
					      "the event or its filter is too long for the agent"),
				    "keep each under %zu bytes", sizeof(out->name));
	TRY(choose_way(options, &event, out));
	if (event_is_clock(&out->attr))
		out->timer_period =
			out->attr.freq ? MAX(SECOND / out->attr.sample_freq, SHORTEST_CLOCK_PERIOD)
				       : out->attr.sample_period;
	return NULL;
}
