/* The signals that bring samples. */
#include "agent/signals.h"

#include <sys/syscall.h>

#include "agent/handler.h"
#include "agent/state.h"
#include "event/signalled.h"
#include "system/sysfile.h"

enum {
	TRAP_OF_PERF = 6,
	/* Of the event's sig_data in a siginfo_t, which the C library gives no name. */
	SIG_DATA_OFFSET = 24,
};

static struct taken_signal {
	int number;
	_Atomic bool is_taken;
	struct sigaction wanted; /* by the program */
} taken[] = { { .number = QUIET_SIGNAL }, { .number = SIGTRAP } };

/* The process whose handlers those are. A child of vfork() shares them, but has handlers of its
 * own. */
static _Atomic int owner;
static THREAD_LOCAL unsigned believed_blocked;

#define each_taken(signal)                                                                    \
	for (struct taken_signal *signal = taken; signal < taken + COUNT_OF(taken); signal++) \
		if (signal->is_taken)

static unsigned bit_of(const struct taken_signal *signal)
{
	return 1U << (signal - taken);
}

static struct taken_signal *find_taken(int number)
{
	each_taken(signal) if (signal->number == number) return signal;
	return NULL;
}

static bool is_sample(int number, const siginfo_t *info)
{
	uint64_t data;

	memcpy(&data, (const char *)info + SIG_DATA_OFFSET, sizeof(data));
	if (number == SIGTRAP)
		return info->si_code == TRAP_OF_PERF && data == AGENT_SIGNAL_MARK;
	return info->si_code == SI_TIMER ? info->si_value.sival_int == AGENT_SIGNAL_MARK
					 : info->si_code == POLL_IN || info->si_code == POLL_HUP;
}

/* It stays pending, as the program expects, at the price of this thread's samples meanwhile. */
static void put_back(int number, siginfo_t *info, ucontext_t *context)
{
	sigaddset(&context->uc_sigmask, number);
	if (info->si_code == SI_TKILL)
		syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, info);
	else if (syscall(SYS_rt_sigqueueinfo, getpid(), number, info))
		kill(getpid(), number);
}

static void call_programs_handler(struct taken_signal *signal, siginfo_t *info, ucontext_t *context)
{
	struct sigaction action = signal->wanted;
	sigset_t mask;

	sigemptyset(&mask);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&context->uc_sigmask, number) > 0 ||
		    sigismember(&action.sa_mask, number) > 0)
			sigaddset(&mask, number);
	if (!(action.sa_flags & SA_NODEFER))
		sigaddset(&mask, signal->number);
	if (action.sa_flags & SA_RESETHAND)
		signal->wanted.sa_handler = SIG_DFL;
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(signal->number, info, context);
	else
		action.sa_handler(signal->number);
}

/* Apart, so that a sample does not pay for its stack. */
__attribute__((noinline)) static void pass_on(struct taken_signal *signal, siginfo_t *info,
					      ucontext_t *context)
{
	sighandler_t handler = signal->wanted.sa_handler;
	bool is_blocked = believed_blocked & bit_of(signal);
	/* The kernel lets no program block or ignore the trap of an instruction. */
	bool is_forced = signal->number == SIGTRAP && info->si_code > 0 &&
			 (is_blocked || handler == SIG_IGN);

	if (is_blocked && !is_forced) {
		put_back(signal->number, info, context);
	} else if (is_forced || (handler == SIG_DFL && signal->number == SIGTRAP)) {
		sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
		tgkill(getpid(), gettid(), SIGTRAP);
	} else if (handler != SIG_DFL && handler != SIG_IGN) {
		call_programs_handler(signal, info, context);
	}
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int kept_errno = errno;

	if (!is_sample(number, info)) {
		pass_on(&taken[number == SIGTRAP], info, context);
		return;
	}
	handler_take_sample(info, context);
	errno = kept_errno;
}

/* A runtime whose own stacks are small, as Go's, asks for the alternate one. */
static int install(const struct taken_signal *signal)
{
	struct sigaction ours = { .sa_sigaction = on_signal,
				  .sa_flags = SA_SIGINFO | SA_RESTART |
					      (signal->wanted.sa_flags & SA_ONSTACK) };

	/* Unlike sigfillset(), with the signal that cancels a thread. */
	memset(&ours.sa_mask, 0xff, sizeof(ours.sa_mask));
	return sigaction(signal->number, &ours, NULL);
}

/* The program's handlers are sampled too, but not on an alternate stack, which may be tiny. */
static void adjust_mask(struct sigaction *action)
{
	each_taken(signal)(action->sa_flags & SA_ONSTACK ? sigaddset : sigdelset)(&action->sa_mask,
										  signal->number);
}

static void adjust_present_handlers(void)
{
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (find_taken(number) || sigaction(number, NULL, &action) ||
		    action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
			continue;
		adjust_mask(&action);
		sigaction(number, &action, NULL);
	}
}

void signals_take(int number)
{
	struct taken_signal *signal = &taken[number == SIGTRAP];

	owner = getpid();
	if (signal->is_taken)
		return;
	sigaction(number, NULL, &signal->wanted);
	install(signal);
	signal->is_taken = true;
	adjust_present_handlers();
}

/* A debugger would stop at every sample. */
bool signals_is_sigtrap_free(void)
{
	scoped_buffer storage = { 0 };
	const char *tracer =
		sysfile_field(sysfile_text(&storage, "", "/proc/self/status"), "TracerPid");
	struct sigaction action;

	return tracer && *tracer == '0' && hooked_sigaction(SIGTRAP, NULL, &action) == 0 &&
	       (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
}

unsigned signals_believed_blocked(void)
{
	return believed_blocked;
}

void signals_unblock_here(unsigned inherited)
{
	sigset_t ours, before;

	sigemptyset(&ours);
	pthread_sigmask(SIG_BLOCK, NULL, &before);
	believed_blocked = inherited;
	each_taken(signal)
	{
		sigaddset(&ours, signal->number);
		believed_blocked |= sigismember(&before, signal->number) ? bit_of(signal) : 0;
	}
	pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
}

void signals_hand_back(void)
{
	each_taken(signal)
	{
		sigset_t alone;

		sigemptyset(&alone);
		sigaddset(&alone, signal->number);
		/* A sample that is still pending comes now. */
		pthread_sigmask(SIG_UNBLOCK, &alone, NULL);
		if (believed_blocked & bit_of(signal))
			pthread_sigmask(SIG_BLOCK, &alone, NULL);
		if (signal->wanted.sa_handler == SIG_IGN)
			sigaction(signal->number, &signal->wanted, NULL);
	}
}

void signals_take_again(void)
{
	each_taken(signal) install(signal);
	signals_unblock_here(believed_blocked);
}

void signals_block_all(sigset_t *before)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, before);
}

void signals_restore(const sigset_t *before)
{
	pthread_sigmask(SIG_SETMASK, before, NULL);
}

int hooked_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	struct taken_signal *signal = find_taken(number);
	struct sigaction copy = action ? *action : (struct sigaction){ 0 };

	if (!signal) {
		adjust_mask(&copy);
		return sigaction(number, action ? &copy : NULL, old);
	}
	if (old)
		*old = signal->wanted;
	if (!action)
		return 0;
	if (owner != getpid())
		return sigaction(number, &copy, NULL);
	signal->wanted = copy;
	return install(signal);
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags)
{
	struct sigaction old;

	return hooked_sigaction(number,
				&(struct sigaction){ .sa_handler = handler, .sa_flags = flags },
				&old)
		       ? SIG_ERR
		       : old.sa_handler;
}

sighandler_t hooked_signal(int number, sighandler_t handler)
{
	return find_taken(number) ? set_handler(number, handler, SA_RESTART)
				  : signal(number, handler);
}

sighandler_t hooked_sysv_signal(int number, sighandler_t handler)
{
	return find_taken(number) ? set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER))
				  : sysv_signal(number, handler);
}

int hooked_pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
	unsigned before = believed_blocked, named = 0;
	sigset_t copy;

	if (set) {
		copy = *set;
		each_taken(signal)
		{
			named |= sigismember(&copy, signal->number) ? bit_of(signal) : 0;
			if (how != SIG_UNBLOCK)
				sigdelset(&copy, signal->number);
		}
		/* First, since a signal that was put back comes as soon as it is unblocked. */
		believed_blocked = how == SIG_BLOCK	? before | named
				   : how == SIG_UNBLOCK ? before & ~named
				   : how == SIG_SETMASK ? named
							: before;
	}
	int errnum = pthread_sigmask(how, set ? &copy : NULL, old);

	each_taken(signal) if (!errnum && old && (before & bit_of(signal)))
		sigaddset(old, signal->number);
	return errnum;
}

int hooked_sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
	int errnum = hooked_pthread_sigmask(how, set, old);

	if (errnum)
		errno = errnum;
	return errnum ? -1 : 0;
}
