/* Why the kernel refused an event, and what would change its mind. */
#include "event/refusal.h"

#include <signal.h>

#include "base/text.h"

int paranoid_needed(const struct event *event, struct event_place place)
{
	if (event->attr.type == PERF_TYPE_TRACEPOINT &&
	    (event->attr.sample_type & PERF_SAMPLE_RAW) &&
	    (place.tid == -1 || !starts_with(event->name, "syscalls:")))
		return -1;
	if (place.tid == -1)
		return 0;
	return event->attr.exclude_kernel ? 2 : 1;
}

static struct tacho_error *explain_denial(const struct event *event, struct event_place place,
					  int errnum, const struct allowance *allowance)
{
	int needed = paranoid_needed(event, place);
	bool needs_capability = (event->probe || event->attr.namespaces) && !allowance->has_perfmon;

	if (errnum != EACCES && allowance->under_seccomp)
		return error_advise(error_new(errnum, "a seccomp filter forbids perf_event_open"),
				    "in Docker, run the container with --cap-add PERFMON; "
				    "elsewhere, allow the system call in the filter");
	if (errnum == ENOSYS)
		return error_advise(error_new(errnum, "this kernel has no perf_event_open"),
				    "use a kernel built with CONFIG_PERF_EVENTS");
	if (!allowance->has_perfmon && !needs_capability && place.tid > 0 && kill(place.tid, 0) &&
	    errno == EPERM)
		return error_advise(error_new(errnum,
					      "thread %d is another user's, which needs the "
					      "capability CAP_PERFMON",
					      place.tid),
				    "run as that user, or as root");
	if (allowance->paranoid > needed && !allowance_is_exempt(allowance) && !needs_capability)
		return error_advise(
			error_new(errnum,
				  "kernel.perf_event_paranoid is %d, and this needs %d or less",
				  allowance->paranoid, needed),
			"run `sudo sysctl kernel.perf_event_paranoid=%d`, or run as root", needed);
	if (!allowance->has_perfmon)
		return error_advise(
			error_new(errnum, "this needs the capability CAP_PERFMON"),
			"run as root, or grant it with `sudo setcap cap_perfmon+ep PROGRAM`");
	if (event->probe && !allowance->has_sys_admin)
		return error_advise(
			error_new(errnum, "on this kernel CAP_PERFMON is not enough for a probe"),
			"run as root, or with CAP_SYS_ADMIN");
	return error_advise(error_os(errnum, "the kernel denies it even with privilege"),
			    "look in the kernel's log for a security module or lockdown");
}

static struct tacho_error *explain(const struct event *event, struct event_place place, int errnum,
				   const struct allowance *allowance)
{
	switch (errnum) {
	case EACCES:
	case EPERM:
	case ENOSYS:
		return explain_denial(event, place, errnum, allowance);
	case ESRCH:
		return error_advise(error_new(errnum, "there is no thread %d", place.tid),
				    "check its id with `ps -L`");
	case ENOSPC:
		return error_advise(error_new(errnum, "every hardware breakpoint is in use"),
				    "most processors have four: set fewer, or detach the debugger");
	case ENOENT:
	case ENXIO:
		if (event->probe)
			return error_advise(
				error_new(errnum, "the kernel cannot find %s", event->probe),
				"check its spelling; /proc/kallsyms lists the kernel's functions");
		if (place.cgroup_fd >= 0 && event->attr.type == PERF_TYPE_SOFTWARE)
			return error_advise(
				error_new(EINVAL, "the cgroup has no perf_event controller"),
				"enable any controller in its parent's cgroup.subtree_control, and "
				"try again");
		return error_advise(error_new(errnum, "this machine has no counter for it"),
				    "virtual machines often have no PMU: enable one, or use a "
				    "software event such as cpu-clock");
	case EOPNOTSUPP:
		return error_advise(
			error_new(errnum, "the hardware cannot do what is asked of it"),
			"drop the modifiers, or use a software event such as cpu-clock");
	case EMFILE:
		return error_advise(error_os(errnum, "each event needs a descriptor on each CPU"),
				    "raise `ulimit -n`");
	case EBUSY:
		return error_advise(
			error_new(errnum, "another program has exclusive use of the counters"),
			"stop the other profiler");
	default:
		if (event->attr.freq && event->attr.sample_freq > allowance->max_sample_rate)
			return error_advise(
				error_new(errnum,
					  "%llu Hz is above kernel.perf_event_max_sample_rate",
					  event->attr.sample_freq),
				"sample at %lu Hz or less", allowance->max_sample_rate);
		if (event->attr.type == PERF_TYPE_BREAKPOINT)
			return error_advise(
				error_new(errnum, "the hardware has no such breakpoint"),
				"the address must be a multiple of the length, and x86 cannot "
				"watch reads alone");
		return error_advise(error_os(errnum, "the kernel refuses it"),
				    "check the event's modifiers and its period");
	}
}

struct tacho_error *explain_refusal(const struct event *event, struct event_place place, int errnum,
				    const struct allowance *allowance)
{
	return error_wrap(explain(event, place, errnum, allowance), "cannot open the event %s",
			  event->name);
}
