/* Opening one event, with fallbacks. */
#include "event/open.h"

#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/scoped.h"
#include "base/text.h"
#include "event/modifiers.h"
#include "event/refusal.h"

/* In config1. */
enum {
	ARM64_USER_ACCESS = 2
};

/* Newest first. */
static bool drop_newest_feature(struct perf_event_attr *attr)
{
	if (attr->read_format & READ_FORMAT_LOST)
		attr->read_format &= ~(__u64)READ_FORMAT_LOST;
	else if (attr->build_id)
		attr->build_id = 0;
	else if (attr->cgroup)
		attr->cgroup = 0;
	else if (attr->bpf_event || attr->ksymbol)
		attr->bpf_event = attr->ksymbol = 0;
	else
		return false;
	return true;
}

bool event_happens_only_in_kernel(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type == PERF_TYPE_TRACEPOINT)
		return !starts_with(event->name, "syscalls:");
	return event->probe || (attr->type == PERF_TYPE_SOFTWARE &&
				(attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
				 attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
				 attr->config == PERF_COUNT_SW_CGROUP_SWITCHES));
}

static bool may_narrow(const struct event *event)
{
	return !event->attr.exclude_kernel && !event->levels_chosen &&
	       !event_happens_only_in_kernel(event);
}

/* Changes the attr to one that the kernel may like better; false if nothing is left to try. */
static bool fall_back(struct event *event, int errnum)
{
	struct perf_event_attr *attr = &event->attr;
	bool is_denied = errnum == EACCES || errnum == EPERM;

	if (is_denied && may_narrow(event)) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		event->narrowed_to_user = true;
	} else if (errnum == EOPNOTSUPP && !attr->exclude_guest && !attr->exclude_host) {
		attr->exclude_guest = 1;
	} else if (!is_denied && event->wants_most_precise && attr->precise_ip) {
		attr->precise_ip--;
	} else {
		return (errnum == EINVAL || errnum == E2BIG) && drop_newest_feature(attr);
	}
	return true;
}

static int open_exactly(struct event *event, const struct event_variant *variant,
			struct event_place place)
{
	/* Newer kernels want privilege for kernel frames even if no sample can have any. */
	if (event->attr.exclude_kernel && (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		event->attr.exclude_callchain_kernel = 1;
	/* A copy, as the kernel writes its own size into an attr that it refuses. */
	struct perf_event_attr attr = event->attr;
	bool in_cgroup = place.cgroup_fd >= 0;

	if (variant) {
		attr.type = variant->type;
		attr.config = variant->config;
		attr.config1 = variant->config1;
		attr.config2 = variant->config2;
	}
	if (event->probe)
		attr.config1 = (uintptr_t)event->probe;
	if (event->asks_for_user_access)
		attr.config1 |= ARM64_USER_ACCESS;
	/* A group starts and stops with its first event. */
	if (place.group_fd >= 0)
		attr.disabled = attr.enable_on_exec = 0;
	return (int)syscall(SYS_perf_event_open, &attr, in_cgroup ? place.cgroup_fd : place.tid,
			    place.cpu, place.group_fd,
			    PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

static struct tacho_error *name_as_user_mode(struct event *event)
{
	const char *colon = strrchr(event->name, ':'), *slash = strrchr(event->name, '/');
	bool has_modifiers = (colon && are_modifiers(colon + 1)) ||
			     (slash && (!slash[1] || are_modifiers(slash + 1)));
	char *name;

	if (asprintf(&name, "%s%su", event->name, has_modifiers ? "" : ":") < 0)
		return error_no_memory();
	free(event->name);
	event->name = name;
	return NULL;
}

static bool opens_alone(struct event *event, const struct event_variant *variant,
			struct event_place place)
{
	place.group_fd = -1;
	scoped_fd fd = open_exactly(event, variant, place);

	return fd >= 0;
}

static struct tacho_error *explain(const struct event *event, struct event *attempt,
				   const struct event_variant *variant, struct event_place place,
				   int errnum)
{
	/* It is slow to read, and has no bearing on an event that is not there. */
	struct allowance allowance =
		errnum == ENOENT ? (struct allowance){ 0 } : allowance_read("");

	if ((errnum == EINVAL || errnum == ENOSPC) && place.group_fd >= 0 &&
	    opens_alone(attempt, variant, place))
		return error_advise(
			error_new(errnum,
				  "cannot open the event %s: its group does not fit the counters, "
				  "or mixes events that cannot be counted together",
				  event->name),
			"split the group; events that are in none take turns, and are scaled");
	/* Some PMUs cannot tell user mode from the kernel, and then privilege is what is lacking.
	 */
	if (errnum == EINVAL && attempt->narrowed_to_user && !event->narrowed_to_user &&
	    event->attr.type >= PERF_TYPE_MAX && !event->is_on_core_pmu)
		return explain_refusal(event, place, EACCES, &allowance);
	return explain_refusal(attempt, place, errnum, &allowance);
}

static struct tacho_error *apply_filter(const struct event *event, int fd)
{
	if (!event->filter || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) == 0)
		return NULL;
	return error_advise(error_os(errno, "the kernel refuses the filter '%s' for %s",
				     event->filter, event->name),
			    "a filter compares the fields of a tracepoint, which its `format` file "
			    "in tracefs lists");
}

struct tacho_error *event_open(struct event *event, const struct event_variant *variant,
			       struct event_place place, int *fd)
{
	struct event attempt = *event;
	scoped_fd opened = -1;

	while ((opened = open_exactly(&attempt, variant, place)) < 0) {
		int errnum = errno;

		if (!fall_back(&attempt, errnum))
			return explain(event, &attempt, variant, place, errnum);
	}
	bool narrowed_now = attempt.narrowed_to_user && !event->narrowed_to_user;

	*event = attempt;
	if (narrowed_now)
		TRY(name_as_user_mode(event));
	TRY(apply_filter(event, opened));
	*fd = fd_take(&opened);
	return NULL;
}

static bool is_denial(const struct tacho_error *error)
{
	return error && (tacho_error_errno(error) == EACCES || tacho_error_errno(error) == EPERM);
}

/* No level is low enough for a probe. */
static int level_to_open(struct event event, struct event_place place)
{
	event.attr.exclude_kernel |= may_narrow(&event);
	return event.probe ? INT_MIN : paranoid_needed(&event, place);
}

struct tacho_error *events_explain_denial(struct tacho_error *error, struct tacho_events *events,
					  struct event_place place)
{
	struct event *neediest = events->items;
	scoped_fd fd = -1;

	if (!is_denial(error))
		return error;
	array_each(event, events)
		if (level_to_open(*event, place) < level_to_open(*neediest, place))
			neediest = event;
	struct tacho_error *own = event_open(
		neediest, neediest->variants.count ? neediest->variants.items : NULL, place, &fd);

	return is_denial(own) ? error_first(own, error) : error_first(error, own);
}

bool event_is_unsupported(const struct tacho_error *error)
{
	int errnum = tacho_error_errno(error);

	return errnum == ENOENT || errnum == EOPNOTSUPP || errnum == ENXIO || errnum == ENODEV;
}
