/* Which events the broker opens. Each attr is built here, from checked numbers. */
#include "broker/policy.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>

#include "base/scoped.h"
#include "base/text.h"
#include "event/generic.h"
#include "event/modifiers.h"
#include "event/signalled.h"

#define NEEDS_KERNEL "start the broker with --allow-kernel"
/* With five levels of page tables. The kernel applies the machine's own limit. */
#define END_OF_USER_ADDRESSES BIT(56)

enum {
	HIGHEST_PRECISION = 3,
	LONGEST_BREAKPOINT = 8,
};

void policy_deinit(struct policy *policy)
{
	events_deinit(&policy->named);
	pmus_deinit(&policy->pmus);
}

static bool is_uprobe(const struct event *event)
{
	return event->probe && tolower((unsigned char)*event->name) == 'u';
}

static bool needs_kernel(const struct event *event)
{
	return event_happens_only_in_kernel(event) && !is_uprobe(event);
}

static struct tacho_error *check_named(const struct policy *policy, const struct event *event)
{
	if (!event->probe && broker_takes_by_number(event->attr.type))
		return error_advise(error_new(EINVAL, "%s needs no --allow-event", event->name),
				    "that is for tracepoints, probes and a PMU's own events");
	if (event->levels_chosen)
		return error_advise(
			error_new(EINVAL, "the allowed event %s has modifiers", event->name),
			"leave them to the client");
	if (event->variants.count > 1)
		return error_advise(
			error_new(EINVAL, "several PMUs have the event %s", event->name),
			"name one, as in PMU/EVENT/");
	if (needs_kernel(event) && !policy->allows_kernel)
		return error_advise(error_new(EINVAL, "%s happens only in the kernel", event->name),
				    NEEDS_KERNEL);
	return NULL;
}

struct tacho_error *policy_allow_events(struct policy *policy, const char *text)
{
	TRY(events_parse(&policy->named, "", text));
	array_each(event, &policy->named)
		TRY(check_named(policy, event));
	return NULL;
}

bool policy_has_uprobe(const struct policy *policy)
{
	array_each(event, &policy->named)
		if (is_uprobe(event))
			return true;
	return false;
}

/* It borrows from the allowed event, of which it takes only what to count. */
static struct event copy_named(const struct event *allowed)
{
	return (struct event){ .name = allowed->name,
			       .probe = allowed->probe,
			       .variants = allowed->variants,
			       .is_on_core_pmu = allowed->is_on_core_pmu,
			       .attr = { .type = allowed->attr.type,
					 .config = allowed->attr.config,
					 .config1 = allowed->attr.config1,
					 .config2 = allowed->attr.config2 } };
}

static struct tacho_error *open_as_is(struct event *event, int tid, int cpu, int *fd)
{
	event->levels_chosen = true;
	return event_open(event, event->variants.count ? event->variants.items : NULL,
			  (struct event_place){ tid, cpu, -1, -1 }, fd);
}

static struct tacho_error *try_on_self(const struct policy *policy, struct event event)
{
	scoped_fd fd = -1;

	event.attr.size = sizeof(event.attr);
	event.attr.disabled = event.attr.sample_period = 1;
	event.attr.exclude_kernel = event.attr.exclude_hv = !policy->allows_kernel;
	return open_as_is(&event, 0, -1, &fd);
}

struct tacho_error *policy_try(struct policy *policy)
{
	struct event clock = { .name = "cpu-clock",
			       .attr = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK } };

	TRY(try_on_self(policy, clock));
	clock.attr.remove_on_exec = 1;
	struct tacho_error *error = try_on_self(policy, clock);

	if (error && tacho_error_errno(error) != EINVAL)
		return error;
	policy->has_remove_on_exec = !error;
	tacho_error_free(error);
	array_each(event, &policy->named)
		TRY(try_on_self(policy, copy_named(event)));
	return pmus_read(&policy->pmus, "");
}

struct tacho_error *policy_check_kernel_symbols(const struct policy *policy)
{
	if (policy->allows_kernel)
		return NULL;
	return error_advise(error_new(EACCES, "the kernel's symbols are not allowed"),
			    NEEDS_KERNEL);
}

/* The modifiers that a client's name may end in have come as flags. */
static bool is_named(const struct event *event, const char *name)
{
	if (!starts_with(name, event->name))
		return false;
	const char *rest = name + strlen(event->name);

	return !*rest ||
	       (*rest == ':' ? are_modifiers(rest + 1) : rest[-1] == '/' && are_modifiers(rest));
}

static struct tacho_error *choose_named(const struct policy *policy, const char *name,
					struct event *out)
{
	array_each(event, &policy->named)
		if (is_named(event, name)) {
			*out = copy_named(event);
			return NULL;
		}
	return error_advise(error_new(EPERM, "the event '%s' is not allowed", name),
			    "start the broker with --allow-event and this name, spelled the same");
}

static struct tacho_error *choose_breakpoint(const struct broker_request *request,
					     struct event *out)
{
	if (request->breakpoint_address >= END_OF_USER_ADDRESSES - LONGEST_BREAKPOINT)
		return error_advise(error_new(EPERM, "the breakpoint is not at a user address"),
				    "watch an address of the program's own");
	if (request->config || !request->breakpoint_access ||
	    request->breakpoint_access > HW_BREAKPOINT_X || !request->breakpoint_length ||
	    request->breakpoint_length > LONGEST_BREAKPOINT)
		return error_advise(error_new(EINVAL, "the breakpoint is malformed"),
				    "watch at most %d bytes", LONGEST_BREAKPOINT);
	*out = (struct event){ .name = "mem",
			       .attr = { .type = PERF_TYPE_BREAKPOINT,
					 .bp_type = request->breakpoint_access,
					 .bp_addr = request->breakpoint_address,
					 .bp_len = request->breakpoint_length } };
	return NULL;
}

static struct tacho_error *choose_generic(const struct policy *policy,
					  const struct broker_request *request, struct event *out)
{
	/* On a hybrid machine, the upper half picks the type of core. */
	const struct pmu *pmu = pmus_of_type(&policy->pmus, request->config >> 32);
	bool picks_core = request->type != PERF_TYPE_SOFTWARE && pmu && pmu->is_core;
	const char *name = generic_event_name(&(struct perf_event_attr){
		.type = request->type,
		.config = picks_core ? (uint32_t)request->config : request->config });

	if (!name || request->breakpoint_access || request->breakpoint_address ||
	    request->breakpoint_length)
		return error_advise(
			error_new(EPERM,
				  "type %u, config %#lx is not a plain hardware, cache or "
				  "software event",
				  request->type, request->config),
			"any other goes by its name, which the broker needs in --allow-event");
	*out = (struct event){ .name = (char *)name,
			       .attr = { .type = request->type, .config = request->config } };
	return NULL;
}

static struct tacho_error *choose(const struct policy *policy, const struct broker_request *request,
				  struct event *out)
{
	if (request->want == BROKER_WANTS_NAMED_EVENT)
		return choose_named(policy, request->name, out);
	return request->type == PERF_TYPE_BREAKPOINT ? choose_breakpoint(request, out)
						     : choose_generic(policy, request, out);
}

static struct tacho_error *check_numbers(const struct broker_request *request)
{
	if (request->flags & ~BROKER_ALL_FLAGS || request->precision > HIGHEST_PRECISION ||
	    !request->period || request->period > INT64_MAX || request->cpu < -1 ||
	    request->cpu >= CPU_LIMIT)
		return error_new(EINVAL, "the flags, precision, period or CPU are out of range");
	if (request->flags & BROKER_SIGTRAP && !sigtrap_is_safe())
		return error_advise(error_new(EINVAL, "this kernel's SIGTRAP events are not safe"),
				    "use Linux 6.12 or later, or ask for an event without them");
	return NULL;
}

static struct tacho_error *check_modes(const struct policy *policy,
				       const struct broker_request *request,
				       const struct event *event)
{
	bool in_kernel_mode = request->flags & BROKER_KERNEL_MODE;

	if (in_kernel_mode && event->attr.type == PERF_TYPE_BREAKPOINT)
		return error_advise(error_new(EACCES, "breakpoints are for user mode only"),
				    "add the modifier :u");
	if (policy->allows_kernel)
		return NULL;
	/* Not EACCES, after which the client would settle for an empty profile. */
	if (needs_kernel(event))
		return error_advise(error_new(EPERM, "%s happens only in the kernel", event->name),
				    NEEDS_KERNEL);
	if (in_kernel_mode)
		return error_advise(error_new(EACCES, "kernel mode is not allowed"),
				    "add the modifier :u, or " NEEDS_KERNEL);
	if (request->precision && !(request->flags & BROKER_MOST_PRECISE))
		return error_advise(error_new(EPERM, "a precise address could be the kernel's"),
				    "drop the modifier p, or " NEEDS_KERNEL);
	return NULL;
}

static void set_up(const struct policy *policy, const struct broker_request *request,
		   struct event *event)
{
	struct perf_event_attr *attr = &event->attr;
	uint32_t flags = request->flags;

	attr->exclude_user = !(flags & BROKER_USER_MODE);
	attr->exclude_kernel = !(flags & BROKER_KERNEL_MODE);
	attr->exclude_hv = !(flags & BROKER_HYPERVISOR_MODE) || !policy->allows_kernel;
	attr->exclude_guest = !!(flags & BROKER_NOT_GUEST);
	attr->exclude_host = !!(flags & BROKER_NOT_HOST);
	attr->exclude_idle = !!(flags & BROKER_NOT_IDLE);
	attr->freq = !!(flags & BROKER_FREQUENCY);
	attr->sample_period = request->period;
	attr->precise_ip = policy->allows_kernel ? request->precision : 0;
	event->wants_most_precise = flags & BROKER_MOST_PRECISE;
	signalled_prepare(attr, flags & BROKER_KERNEL_STACKS, flags & BROKER_SIGTRAP);
	attr->remove_on_exec = policy->has_remove_on_exec;
	/*
	 * A counter that overflows in user mode may interrupt in the kernel, and the sample then
	 * has that address. The id takes its place, so the other fields stay where they are.
	 */
	if (!policy->allows_kernel)
		attr->sample_type = (attr->sample_type & ~PERF_SAMPLE_IP) | PERF_SAMPLE_IDENTIFIER;
}

struct tacho_error *policy_open(const struct policy *policy, const struct broker_request *request,
				int tid, int *fd, size_t *ring_size)
{
	struct event event = { 0 };

	TRY(check_numbers(request));
	TRY(choose(policy, request, &event));
	TRY(check_modes(policy, request, &event));
	set_up(policy, request, &event);
	*ring_size = signalled_ring_size(&event.attr);
	return open_as_is(&event, tid, request->cpu, fd);
}
