/* Opening one event, with fallbacks. */
#include "event/open.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "event/refusal.h"

/* Newest first. */
static bool drop_newest_feature(struct perf_event_attr *attr)
{
	if (attr->read_format & READ_FORMAT_LOST)
		attr->read_format &= ~(__u64)READ_FORMAT_LOST;
	else if (attr->build_id)
		attr->build_id = 0;
	else
		return false;
	return true;
}

/* In user mode alone these would count nothing, and look as if nothing had happened. */
static bool happens_only_in_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* Changes the attr to one that the kernel may like better; false if nothing is left to try. */
static bool fall_back(struct event *event, int errnum)
{
	struct perf_event_attr *attr = &event->attr;

	if (errnum == EINVAL || errnum == E2BIG)
		return drop_newest_feature(attr);
	if ((errnum == EACCES || errnum == EPERM) && !attr->exclude_kernel &&
	    !event->levels_chosen && !happens_only_in_kernel(attr)) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		event->narrowed_to_user = true;
		return true;
	}
	if (errnum == EOPNOTSUPP && !attr->exclude_guest && !attr->exclude_host) {
		attr->exclude_guest = 1;
		return true;
	}
	return false;
}

static int open_exactly(struct perf_event_attr *attr, struct event_place place)
{
	/* Newer kernels want privilege for kernel frames even if no sample can have any. */
	if (attr->exclude_kernel && (attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		attr->exclude_callchain_kernel = 1;
	/* A copy, as the kernel writes its own size into an attr that it refuses. */
	struct perf_event_attr copy = *attr;

	return (int)syscall(SYS_perf_event_open, &copy, place.tid, place.cpu, place.group_fd,
			    PERF_FLAG_FD_CLOEXEC);
}

static struct tacho_error *name_as_user_mode(struct event *event)
{
	char *name;

	if (asprintf(&name, "%s%su", event->name, strchr(event->name, ':') ? "" : ":") < 0)
		return error_no_memory();
	free(event->name);
	event->name = name;
	return NULL;
}

struct tacho_error *event_open(struct event *event, struct event_place place, int *fd)
{
	struct event attempt = *event;

	while ((*fd = open_exactly(&attempt.attr, place)) < 0) {
		int errnum = errno;

		if (!fall_back(&attempt, errnum)) {
			struct allowance allowance = allowance_read("");

			return explain_refusal(&attempt, place, errnum, &allowance);
		}
	}
	bool narrowed_now = attempt.narrowed_to_user && !event->narrowed_to_user;

	*event = attempt;
	return narrowed_now ? name_as_user_mode(event) : NULL;
}

bool event_is_unsupported(const struct tacho_error *error)
{
	int errnum = tacho_error_errno(error);

	return errnum == ENOENT || errnum == EOPNOTSUPP || errnum == ENXIO || errnum == ENODEV;
}
