/* What a seccomp filter does to perf_event_open. */
#include "doctor/seccomp.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The kernel's first check is of the flags, so any answer but EINVAL is the filter's. */
static bool reaches_kernel(void)
{
	return syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 && errno == EINVAL;
}

bool seccomp_forbids_perf_events(void)
{
	int status = 0;
	pid_t child = fork();

	if (child == 0) {
		prctl(PR_SET_DUMPABLE, 0);
		_exit(!reaches_kernel());
	}
	return child > 0 && waitpid(child, &status, 0) == child && status != 0;
}
