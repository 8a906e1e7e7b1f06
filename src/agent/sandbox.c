/* The program sets a seccomp filter. */
#include "agent/sandbox.h"

#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>

#include "agent/apart.h"
#include "agent/lifecycle.h"
#include "agent/own_stack.h"
#include "agent/signals.h"
#include "agent/state.h"
#include "agent/threads.h"
#include "base/clock.h"
#include "base/scoped.h"
#include "system/sysfile.h"
#include "system/threads.h"

#define PATIENCE (2 * SECOND)
/* More than it takes to get from a signal to its handler, or from a check to its system call. */
#define A_WHILE (MILLISECOND / 5)

struct change {
	const struct sock_fprog *filter; /* NULL for the strict mode */
	bool is_for_all, is_here;
	struct restrictions before, after, before_for_all;
	struct retreat retreat;
};

/* No thread can be told to stop, so this watches each get out of the handler and the hooks. */
static bool is_clear_of_agent(int tid, uint64_t *clear_since)
{
	scoped_buffer storage = { 0 };
	const char *status = sysfile_text(&storage, "", "/proc/self/task/%d/status", tid);
	const char *state = sysfile_field(status, "State"),
		   *pending = sysfile_field(status, "SigPnd"),
		   *blocked = sysfile_field(status, "SigBlk");
	struct timespec time;

	if (!state || !pending || !blocked || clock_gettime(thread_cpu_clock(tid), &time))
		return true;
	uint64_t mask = strtoull(blocked, NULL, 16);

	/* Our handler blocks even the C library's own signals. */
	if ((mask & BIT(__SIGRTMIN - 1) && *state != 'S') ||
	    (strtoull(pending, NULL, 16) & ~mask & (BIT(QUIET_SIGNAL - 1) | BIT(SIGTRAP - 1)))) {
		*clear_since = 0;
		return false;
	}
	*clear_since = *clear_since ?: timespec_ns(time);
	return *state != 'R' || timespec_ns(time) - *clear_since > A_WHILE;
}

static void wait_for_other_threads(void)
{
	scoped(thread_ids_deinit) struct thread_ids ids = { 0 };
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE;

	while (signal_stack_is_another_running() && clock_ns(CLOCK_MONOTONIC) < deadline)
		usleep(100);
	tacho_error_free(threads_of_process("", getpid(), &ids));
	array_each(tid, &ids)
		for (uint64_t since = 0; *tid != gettid() && !is_clear_of_agent(*tid, &since) &&
					 clock_ns(CLOCK_MONOTONIC) < deadline;)
			usleep(100);
}

static void judge(struct change *change)
{
	static pthread_mutex_t judging = PTHREAD_MUTEX_INITIALIZER;
	unsigned *forbidden = &change->after.forbidden;

	if (!change->filter)
		return;
	pthread_mutex_lock(&judging);
	*forbidden = change->before.forbidden | agent_calls_forbidden_by(change->filter);
	/* A thread that could not be disarmed for a next filter is disarmed now. */
	if ((*forbidden & CALLS_CONTROL) && agent_calls_may_add_filter(change->filter))
		*forbidden |= CALLS_SAMPLE;
	pthread_mutex_unlock(&judging);
}

static void prepare(void *context)
{
	struct change *change = context;

	judge(change);
	unsigned lost = change->after.forbidden & ~change->before.forbidden;
	bool may_look = may_call(CALLS_READ | CALLS_MEMORY | CALLS_PROCESS);

	change->is_here = signals_are_ours();
	if (!change->is_here || !lost)
		return;
	if ((lost & CALLS_READ) && may_call(CALLS_MEMORY)) {
		own_maps_keep();
		own_stack_keep_limit();
	}
	change->retreat = lifecycle_retreat(change->after.forbidden, change->is_for_all);
	if (!change->is_for_all)
		return;

	allowed_set_everywhere(change->after);
	if (may_look && !__libc_single_threaded)
		wait_for_other_threads();
}

static void undo(void *context)
{
	lifecycle_return(((const struct change *)context)->retreat);
}

static void before_filter(struct change *change)
{
	change->before = allowed_here();
	change->after = (struct restrictions){ change->before.filters + 1, CALLS_ALL };
	change->before_for_all = allowed_everywhere();
	/* Without the calls for that, this thread has been disarmed, or can set no more filters. */
	if (signal_stack_run(0, prepare, change) && change->is_here) {
		if (change->after.forbidden & (CALLS_SIGNAL | CALLS_CONTROL))
			signals_block_as_believed();
		if (change->after.forbidden & CALLS_SAMPLE)
			signal_stack_hand_back();
	}
	allowed_set_here(change->after);
	if (change->is_for_all)
		allowed_set_everywhere(change->after);
}

static void after_refusal(struct change *change)
{
	int errnum = errno;

	allowed_set_here(change->before);
	if (change->is_for_all)
		allowed_set_everywhere(change->before_for_all);
	if (change->is_here && may_call(CALLS_SAMPLE)) {
		signal_stack_take_again();
		signal_stack_run(0, undo, change);
		signals_unblock_here(signals_believed_blocked());
	}
	errno = errnum;
}

/* libseccomp finds out what the kernel has by calls that are bound to fail. */
long sandbox_seccomp(unsigned operation, unsigned flags, void *argument)
{
	struct change change = { .filter = argument,
				 .is_for_all = flags & SECCOMP_FILTER_FLAG_TSYNC };
	bool sets =
		operation == SECCOMP_SET_MODE_STRICT
			? !flags && !argument
			: operation == SECCOMP_SET_MODE_FILTER && argument && change.filter->filter;

	if (sets)
		before_filter(&change);
	long result = syscall(SYS_seccomp, operation, flags, argument);

	/* It gives a descriptor, or the thread that it could not synchronise. */
	if (sets && (result < 0 || (result && !(flags & SECCOMP_FILTER_FLAG_NEW_LISTENER))))
		after_refusal(&change);
	return result;
}

__attribute__((noinline)) static int set_by_prctl(unsigned long mode,
						  const struct sock_fprog *filter,
						  unsigned long fourth, unsigned long fifth)
{
	struct change change = { .filter = mode == SECCOMP_MODE_FILTER ? filter : NULL };
	bool sets = mode == SECCOMP_MODE_STRICT || (change.filter && filter->filter);

	if (sets)
		before_filter(&change);
	int result = prctl(PR_SET_SECCOMP, mode, filter, fourth, fifth);

	if (sets && result)
		after_refusal(&change);
	return result;
}

int hooked_prctl(int option, unsigned long second, unsigned long third, unsigned long fourth,
		 unsigned long fifth)
{
	return option == PR_SET_SECCOMP ? set_by_prctl(second, (const void *)third, fourth, fifth)
					: prctl(option, second, third, fourth, fifth);
}

static void count_filters(void *count)
{
	*(unsigned *)count = agent_calls_count_filters();
}

void sandbox_look_for_unseen_filter(void)
{
	unsigned known = allowed_here().filters, count = 0;

	if (!known && may_call(CALLS_NAME))
		count = prctl(PR_GET_SECCOMP) > 0;
	else if (known && may_call(CALLS_READ))
		apart_run(count_filters, &count);
	if (count <= known)
		return;
	allowed_set_here((struct restrictions){ count, CALLS_ALL & ~CALLS_SAMPLE });
	agent.channel.sends_no_signals = true;
}

void sandbox_glance_for_unseen_filter(void)
{
	if (!allowed_here().filters)
		sandbox_look_for_unseen_filter();
}
