/* The system calls that the agent makes, and which of them seccomp forbids. */
#include "recorder/agent_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "system/seccomp.h"
#include "system/sysfile.h"

#define ANY(name)                 \
	{                         \
		SYS_##name, -1, 0 \
	}
#define WITH(name, index, value)         \
	{                                \
		SYS_##name, index, value \
	}
#define GROUP(group, ...)                                                       \
	{                                                                       \
		group, (const struct system_call[]){ __VA_ARGS__ },             \
			COUNT_OF(((const struct system_call[]){ __VA_ARGS__ })) \
	}

static const struct {
	enum call_group group;
	const struct system_call *calls;
	size_t count;
} groups[] = {
	GROUP(CALLS_SAMPLE, ANY(rt_sigreturn), ANY(clock_gettime)),
	GROUP(CALLS_NAME, WITH(prctl, 0, PR_GET_NAME), WITH(prctl, 0, PR_GET_SECCOMP)),
	GROUP(CALLS_READ, WITH(openat, 2, O_RDONLY | O_CLOEXEC), ANY(read), ANY(close),
	      ANY(prlimit64)),
	GROUP(CALLS_COPY, ANY(process_vm_readv)),
	GROUP(CALLS_APART, ANY(clone), ANY(close_range), ANY(exit)),
	GROUP(CALLS_CONTROL, ANY(rt_sigprocmask), ANY(rt_sigaction), ANY(sigaltstack), ANY(futex),
	      ANY(getpid), ANY(gettid), ANY(clock_gettime), ANY(clock_nanosleep), ANY(munmap),
	      ANY(timer_delete)),
	GROUP(CALLS_MEMORY, WITH(mmap, 2, PROT_READ | PROT_WRITE), WITH(mmap, 2, PROT_NONE),
	      WITH(mprotect, 2, PROT_READ | PROT_WRITE), ANY(mremap), ANY(madvise), ANY(brk),
	      ANY(getrandom), ANY(sched_getaffinity), ANY(tgkill)),
	GROUP(CALLS_TIMER, ANY(timer_create), ANY(timer_settime)),
	GROUP(CALLS_EVENT, ANY(perf_event_open)),
	GROUP(CALLS_BROKER, ANY(socket), ANY(connect), ANY(setsockopt), ANY(getsockopt),
	      ANY(sendto), ANY(sendmsg), ANY(recvfrom), ANY(recvmsg), ANY(shutdown)),
	GROUP(CALLS_SIGNAL, ANY(kill), ANY(tgkill), ANY(rt_sigqueueinfo), ANY(rt_tgsigqueueinfo),
	      ANY(getpid), ANY(gettid)),
	GROUP(CALLS_PROCESS, WITH(openat, 2, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY),
	      WITH(openat, 2, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY),
	      WITH(openat, 2, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_DIRECTORY), ANY(pread64),
	      ANY(fcntl), ANY(fstat), ANY(newfstatat), ANY(fstatfs), ANY(faccessat), ANY(fgetxattr),
	      ANY(getdents64), ANY(readlinkat), ANY(getuid), ANY(geteuid), ANY(getgid),
	      ANY(getegid), ANY(getppid), ANY(getrusage), ANY(get_robust_list), ANY(capget),
	      WITH(mprotect, 2, PROT_READ), WITH(ioctl, 1, PERF_EVENT_IOC_ENABLE),
	      WITH(ioctl, 1, PERF_EVENT_IOC_SET_FILTER)),
	GROUP(CALLS_WRITER, ANY(openat), ANY(write), ANY(writev), ANY(pwrite64), ANY(lseek),
	      ANY(ftruncate), ANY(fallocate), ANY(fsync), ANY(fdatasync), ANY(flock), ANY(fchmod),
	      ANY(fchown), ANY(linkat), ANY(unlinkat), ANY(renameat), ANY(renameat2), ANY(mkdirat),
	      ANY(utimensat), ANY(statx), ANY(statfs), ANY(faccessat2), ANY(getcwd), ANY(uname),
	      ANY(sysinfo), ANY(ppoll), ANY(eventfd2), ANY(pipe2), ANY(clone), ANY(clone3),
	      ANY(wait4), ANY(exit), ANY(rseq), ANY(set_robust_list), ANY(close_range),
	      ANY(sched_yield), ANY(sched_getscheduler), ANY(sched_setattr), ANY(getpriority),
	      ANY(unshare), ANY(sendfile), ANY(sched_setaffinity), ANY(clock_getres), ANY(shmat),
	      ANY(shmctl), ANY(shmget), ANY(shmdt), ANY(memfd_create), WITH(prctl, 0, PR_SET_NAME),
	      WITH(prctl, 0, PR_SET_DUMPABLE), WITH(mmap, 2, PROT_READ)),
#if defined(__x86_64__)
	GROUP(CALLS_PROCESS, ANY(access), ANY(readlink)),
	GROUP(CALLS_WRITER, ANY(poll), ANY(unlink), ANY(rename), ANY(mkdir)),
#else
	/* The vDSO does not have it. */
	GROUP(CALLS_SAMPLE, ANY(getcpu)),
#endif
};

unsigned agent_calls_forbidden_by(const struct sock_fprog *filter)
{
	unsigned forbidden = 0;

	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		for (size_t j = 0; j < groups[i].count; j++) {
			struct system_call call = groups[i].calls[j];
			/* The C library then uses clone(). */
			unsigned harmless = call.number == SYS_clone3 ? VERDICT_FAILS : 0;

			if (seccomp_verdicts(filter, call) & ~(VERDICT_ALLOWS | harmless))
				forbidden |= groups[i].group;
		}
	}
	return forbidden;
}

bool agent_calls_may_add_filter(const struct sock_fprog *filter)
{
	return (seccomp_verdicts(filter, (struct system_call)ANY(seccomp)) |
		seccomp_verdicts(filter, (struct system_call)WITH(prctl, 0, PR_SET_SECCOMP))) &
	       (VERDICT_ALLOWS | VERDICT_ASKS);
}

/* Before Linux 5.9 it says only whether there are any. */
unsigned agent_calls_filters_in(const char *status)
{
	const char *number =
		sysfile_field(status, "Seccomp_filters") ?: sysfile_field(status, "Seccomp");

	return number ? (unsigned)strtoul(number, NULL, 10) : 0;
}

unsigned agent_calls_count_filters(void)
{
	char status[4 * KIB];
	int fd = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;
	ssize_t size = read(fd, status, sizeof(status) - 1);

	close(fd);
	status[MAX(size, 0)] = '\0';
	return agent_calls_filters_in(status);
}

/* The kernel refuses these arguments, after the filter has had its say. */
static bool survives(unsigned tried)
{
	static const struct {
		enum call_group group;
		long number;
	} calls[] = { { CALLS_TIMER, SYS_timer_create },
		      { CALLS_TIMER, SYS_timer_settime },
		      { CALLS_COPY, SYS_process_vm_readv },
		      { CALLS_APART, SYS_close_range } };
	/* A bare child, which sends no SIGCHLD and runs no fork handlers. */
	pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
	int status;

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		sigaction(SIGSYS, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
		for (size_t i = 0; i < COUNT_OF(calls); i++)
			if (calls[i].group & tried)
				syscall(calls[i].number, -1L, -1L, -1L, -1L, -1L, -1L);
		syscall(SYS_exit_group, 0);
	}
	return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) == child &&
	       WIFEXITED(status);
}

struct restrictions agent_calls_try_out(void)
{
	const unsigned unusual = CALLS_TIMER | CALLS_COPY | CALLS_APART;
	struct restrictions found = { prctl(PR_GET_SECCOMP) > 0 ? agent_calls_count_filters() : 0,
				      0 };

	if (found.filters && !survives(unusual))
		for (unsigned group = 1; group < CALLS_ALL; group *= 2)
			if ((group & unusual) && !survives(group))
				found.forbidden |= group;
	return found;
}
