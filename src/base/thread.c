/* Background threads, and waking them from poll(). */
#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/numbers.h"

struct tacho_error *thread_start(struct thread *thread, const char *name, void *(*run)(void *),
				 void *argument)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL };
	sigset_t blocked, before;

	sigfillset(&blocked);
	/* A fault whose signal is blocked ends the process without running its handler. */
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	int errnum = pthread_create(&thread->handle, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (errnum)
		return error_advise(error_os(errnum, "cannot start a thread"),
				    "raise `ulimit -u` or `ulimit -v`");
	thread->running = true;
	thread->pid = getpid();
	pthread_setname_np(thread->handle, name);
	return NULL;
}

void thread_join(struct thread *thread)
{
	if (thread->running && thread->pid == getpid())
		pthread_join(thread->handle, NULL);
	thread->running = false;
}

unsigned thread_usable_cpus(void)
{
	cpu_set_t allowed;

	/* That fails on a machine with more CPUs than the set holds. */
	return sched_getaffinity(0, sizeof(allowed), &allowed) ? CPU_SETSIZE
							       : (unsigned)CPU_COUNT(&allowed);
}

void thread_prefer_low_latency(void)
{
	/* Since Linux 6.12 a thread with a shorter time slice preempts one with a longer. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice_ns, deadline, period;
	} request = { .size = sizeof(request),
		      .policy = SCHED_OTHER,
		      .nice = getpriority(PRIO_PROCESS, 0),
		      .slice_ns = 100000 };

	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &request, 0);
}

struct tacho_error *doorbell_open(int *doorbell)
{
	*doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (*doorbell < 0)
		return error_advise(error_os(errno, "cannot create an eventfd"),
				    "raise `ulimit -n`");
	return NULL;
}

void doorbell_ring(int doorbell)
{
	eventfd_write(doorbell, 1);
}

void doorbell_clear(int doorbell)
{
	eventfd_t rings;

	eventfd_read(doorbell, &rings);
}
