/* Events that signal the thread that they follow. */
#include "event/signalled.h"

#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/numbers.h"

void signalled_prepare(struct perf_event_attr *attr, bool with_kernel_stacks, bool by_sigtrap)
{
	bool has_stacks = with_kernel_stacks && !attr->exclude_kernel;

	attr->size = sizeof(*attr);
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME |
			    (attr->freq ? PERF_SAMPLE_PERIOD : 0) |
			    (has_stacks ? PERF_SAMPLE_CALLCHAIN : 0);
	attr->exclude_callchain_user = has_stacks;
	attr->read_format = attr->sample_id_all = attr->watermark = attr->inherit = 0;
	attr->disabled = attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->sigtrap = attr->remove_on_exec = by_sigtrap;
	attr->sig_data = by_sigtrap ? AGENT_SIGNAL_MARK : 0;
}

size_t signalled_ring_size(const struct perf_event_attr *attr)
{
	/* The samples of a long system call wait there until it returns. */
	size_t wanted = attr->sample_type & PERF_SAMPLE_CALLCHAIN ? 64 * KIB : 0;

	return MAX(wanted, (size_t)sysconf(_SC_PAGESIZE));
}

bool sigtrap_is_safe(void)
{
	struct utsname system;
	char *rest;

	if (uname(&system))
		return false;
	long major = strtol(system.release, &rest, 10);

	return major > 6 || (major == 6 && *rest && strtol(rest + 1, NULL, 10) >= 12);
}
