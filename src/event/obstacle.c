/* Whether this process may open any event at all. */
#include "event/obstacle.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int try_an_event(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1,
					.exclude_kernel = 1,
					.exclude_hv = 1 };
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno == EACCES || errno == EPERM || errno == ENOSYS ? errno : 0;
	close(fd);
	return 0;
}

int obstacle_to_any_event(void)
{
	int status;

	if (prctl(PR_GET_SECCOMP) <= 0)
		return try_an_event();
	/* A bare child, which sends no SIGCHLD and runs no fork handlers. */
	pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		syscall(SYS_exit_group, try_an_event());
	}
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) != child)
		return EPERM;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}
