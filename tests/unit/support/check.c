/* What every test adds to cmocka. */
#include "check.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

bool may_open_any_event(void)
{
	/* Records of namespaces need CAP_PERFMON at every level of perf_event_paranoid. */
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.namespaces = 1 };
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	return fd >= 0 && close(fd) == 0;
}

void *exact_copy(const void *bytes, size_t size)
{
	void *copy = malloc(size ?: 1);

	assert_non_null(copy);
	return memcpy(copy, bytes, size);
}
