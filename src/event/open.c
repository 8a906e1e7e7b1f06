/* Opening one event, with fallbacks. */
#include "event/open.h"

#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/scoped.h"
#include "base/text.h"
#include "event/generic.h"
#include "event/modifiers.h"
#include "event/refusal.h"
#include "system/sysfile.h"

/* In config1. */
enum {
	ARM64_USER_ACCESS = 2
};

/* In config2. */
enum {
	IBS_SOFTWARE_FILTER = 1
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

static bool is_denied(int errnum)
{
	return errnum == EACCES || errnum == EPERM;
}

/* AMD's precise samples come from IBS, which cannot leave out a mode. Newer kernels do it for it.
 */
static bool lacks_ibs_filter(const struct perf_event_attr *attr)
{
	scoped_buffer storage = { 0 };

	return attr->precise_ip && !attr->config2 &&
	       (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv) &&
	       sysfile_text(&storage, "", "/sys/bus/event_source/devices/ibs_op/format/swfilt");
}

/* Changes the attr to one that the kernel may like better; false if nothing is left to try. */
static bool fall_back(struct event *event, int errnum)
{
	struct perf_event_attr *attr = &event->attr;

	if (is_denied(errnum) && may_narrow(event)) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		event->narrowed_to_user = true;
	} else if (errnum == EOPNOTSUPP && !attr->exclude_guest && !attr->exclude_host) {
		attr->exclude_guest = 1;
	} else if (errnum == EINVAL && lacks_ibs_filter(attr)) {
		attr->config2 = IBS_SOFTWARE_FILTER;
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

/* Gives a descriptor, or the last refusal negated. `attempt` becomes what was tried last. */
static int open_with_fallbacks(struct event *attempt, const struct event_variant *variant,
			       struct event_place place)
{
	for (;;) {
		int fd = open_exactly(attempt, variant, place), errnum = errno;

		if (fd >= 0)
			return fd;
		if (!fall_back(attempt, errnum))
			return -errnum;
	}
}

/* Each level of precision starts afresh: what was tried in vain for one may bar the next. */
static int open_most_precise(struct event *attempt, const struct event_variant *variant,
			     struct event_place place)
{
	for (struct event asked = *attempt;; *attempt = asked) {
		int result = open_with_fallbacks(attempt, variant, place);

		if (result >= 0 || is_denied(-result) || !asked.wants_most_precise ||
		    !asked.attr.precise_ip)
			return result;
		asked.attr.precise_ip--;
	}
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

static bool opens_alone(struct event event, const struct event_variant *variant,
			struct event_place place)
{
	place.group_fd = -1;
	scoped_fd fd = open_most_precise(&event, variant, place);

	return fd >= 0;
}

static bool opens_without_precision(struct event event, const struct event_variant *variant,
				    struct event_place place)
{
	event.attr.precise_ip = 0;
	return opens_alone(event, variant, place);
}

/*
 * x86 refuses a generic event that makes no sense on the processor as it does a wrong attr. With
 * nothing else asked for, only the event can be at fault.
 */
static bool is_lacking(const struct event *attempt, const struct event_variant *variant)
{
	const struct perf_event_attr *attr = &attempt->attr;
	struct event plain = { .attr = { .size = sizeof(*attr),
					 .type = attr->type,
					 .config = attr->config,
					 .disabled = 1,
					 .exclude_kernel = attr->exclude_kernel } };

	if (!event_is_generic_hardware(attr) || !generic_event_name(attr))
		return false;
	scoped_fd fd = open_with_fallbacks(&plain, variant, (struct event_place){ 0, -1, -1, -1 });

	return fd == -EINVAL || fd == -ENOENT || fd == -EOPNOTSUPP;
}

/* Of an event that opens when it is not precise. */
static struct tacho_error *explain_precision(const struct event *attempt)
{
	return error_advise(
		error_new(EINVAL, "cannot open the event %s: it cannot be that precise here",
			  attempt->name),
		"write P for the most precision that it can have%s",
		attempt->attr.exclude_kernel ? "; on AMD, any may need the kernel to be sampled too"
					     : "");
}

static struct tacho_error *explain(const struct event *event, const struct event *attempt,
				   const struct event_variant *variant, struct event_place place,
				   int errnum)
{
	bool is_sampled = event->attr.sample_period;

	if (errnum == EINVAL && is_lacking(attempt, variant))
		errnum = ENOENT;
	/* It is slow to read, and has no bearing on an event that is not there. */
	struct allowance allowance =
		errnum == ENOENT ? (struct allowance){ 0 } : allowance_read("");

	if ((errnum == EINVAL || errnum == ENOSPC) && place.group_fd >= 0 &&
	    opens_alone(*event, variant, place))
		return error_advise(
			error_new(errnum,
				  "cannot open the event %s: its group does not fit the counters, "
				  "or mixes events that cannot be counted together",
				  event->name),
			"split the group; events that are in none take turns, and are scaled");
	if (errnum == EINVAL && event->needs_slots && is_sampled)
		return error_advise(error_new(errnum,
					      "cannot open the event %s: a top-down share can be "
					      "counted, but not sampled",
					      event->name),
				    "use `tacho stat --topdown`");
	if ((errnum == EINVAL || errnum == EOPNOTSUPP) && is_sampled && attempt->attr.precise_ip &&
	    opens_without_precision(*event, variant, place))
		return explain_precision(attempt);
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
	scoped_fd opened = open_most_precise(&attempt, variant, place);

	if (opened < 0)
		return explain(event, &attempt, variant, place, -opened);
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
	return error && is_denied(tacho_error_errno(error));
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

int event_open_idle(struct perf_event_attr attr, int tid, int cpu)
{
	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
	return (int)syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}
