/* One thread's event or timer. */
#include "agent/arming.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "agent/apart.h"
#include "agent/signals.h"
#include "agent/state.h"
#include "base/clock.h"
#include "base/scoped.h"
#include "event/signalled.h"

static bool deliver_by_sigio(int fd, int tid)
{
	return fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }) == 0 &&
	       fcntl(fd, F_SETSIG, QUIET_SIGNAL) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0;
}

/* The event lives as long as its ring is mapped. */
static struct tacho_error *begin_event(struct sampled_thread *thread)
{
	scoped_fd fd = -1;

	TRY(agent_plan_open(&agent.plan, thread->tid, &fd, &thread->ring));
	thread->enabled_seen = 0;
	thread->state = THREAD_ARMED;
	if ((agent.plan.attr.sigtrap || deliver_by_sigio(fd, thread->tid)) &&
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0)
		return NULL;
	int errnum = errno;

	thread->state = THREAD_UNARMED;
	arming_end(thread);
	return error_os(errnum, "cannot start the event");
}

static struct tacho_error *begin_timer(struct sampled_thread *thread)
{
	clockid_t clock =
		agent.plan.way == BY_WALL_TIMERS ? CLOCK_MONOTONIC : thread_cpu_clock(thread->tid);
	struct sigevent delivery = { .sigev_notify = SIGEV_THREAD_ID,
				     .sigev_signo = QUIET_SIGNAL,
				     .sigev_value.sival_int = AGENT_SIGNAL_MARK,
				     ._sigev_un._tid = thread->tid };
	uint64_t period = agent.plan.timer_period;
	/* At a random point of the first period, so that short threads get their share. */
	struct itimerspec times = { timespec_of(period),
				    timespec_of(1 +
						hash_mix(0, clock_ns(CLOCK_MONOTONIC)) % period) };

	if (syscall(SYS_timer_create, clock, &delivery, &thread->timer))
		return error_os(errno == EINVAL ? ESRCH : errno,
				"cannot create a timer (`ulimit -i` limits them)");
	thread->state = THREAD_ARMED;
	syscall(SYS_timer_settime, thread->timer, 0, &times, NULL);
	return NULL;
}

struct opening {
	struct sampled_thread *thread;
	struct tacho_error *error;
};

static void open_event(void *context)
{
	struct opening *opening = context;

	opening->error = begin_event(opening->thread);
}

void arming_begin(struct sampled_thread *thread)
{
	bool may_open = !agent_plan_uses_timers(&agent.plan) &&
			may_call(CALLS_MEMORY | CALLS_READ | CALLS_PROCESS |
				 (agent.plan.way == BY_BROKER ? CALLS_BROKER : CALLS_EVENT));
	bool may_time = agent.plan.timer_period && may_call(CALLS_MEMORY | CALLS_TIMER);
	struct opening opening = { thread, NULL };

	if (!may_open && !may_time)
		channel_miss_thread(&agent.channel, "a seccomp filter forbids the calls for that");
	if (may_open)
		apart_run(open_event, &opening);
	struct tacho_error *error = opening.error;

	/* As when no more memory may be locked. */
	if (may_time && (!may_open || (error && tacho_error_errno(error) != ESRCH))) {
		tacho_error_free(error);
		error = begin_timer(thread);
	}
	if (error && tacho_error_errno(error) != ESRCH)
		channel_miss_thread(&agent.channel, tacho_error_message(error));
	tacho_error_free(error);
}

void arming_end(struct sampled_thread *thread)
{
	if (thread->ring)
		agent_plan_unmap(&agent.plan, take(thread->ring));
	else
		syscall(SYS_timer_delete, thread->timer);
}
