/* The signals that bring samples. */
#include "agent/signals.h"

#include <link.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "agent/actions.h"
#include "agent/handler.h"
#include "agent/sanitizer.h"
#include "agent/state.h"
#include "elf/go_table.h"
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
	struct action action;
} taken[] = { { .number = QUIET_SIGNAL }, { .number = SIGTRAP } };

/* The process whose handlers those are. A child of vfork() shares them, but has handlers of its
 * own. */
static _Atomic int owner;
static THREAD_LOCAL unsigned believed_blocked;
/* The signals that were really blocked when that was last set. */
static THREAD_LOCAL uint64_t blocked_with_them;

#define each_taken(signal)                                                                    \
	for (struct taken_signal *signal = taken; signal < taken + COUNT_OF(taken); signal++) \
		if (signal->is_taken)

bool signals_are_ours(void)
{
	return !may_call(CALLS_CONTROL) || owner == getpid();
}

/* Unless one that comes can be put back, a signal that the program blocks is really blocked. */
static bool may_pretend(void)
{
	return may_call(CALLS_SIGNAL | CALLS_CONTROL);
}

static unsigned bit_of(const struct taken_signal *signal)
{
	return 1U << (signal - taken);
}

static struct taken_signal *find_taken(int number)
{
	each_taken(signal)
		if (signal->number == number)
			return signal;
	return NULL;
}

/* Without ours, those that cannot be blocked, and the C library's two. */
static uint64_t others_in(const sigset_t *mask)
{
	uint64_t bits;

	memcpy(&bits, mask, sizeof(bits));
	return bits & ~(BIT(QUIET_SIGNAL - 1) | BIT(SIGTRAP - 1) | BIT(SIGKILL - 1) |
			BIT(SIGSTOP - 1) | BIT(__SIGRTMIN - 1) | BIT(__SIGRTMIN));
}

/* No hook sees siglongjmp(), a handler's return or a bare system call lift a mask. */
static unsigned belief_under(const sigset_t *real_mask)
{
	return blocked_with_them & ~others_in(real_mask) ? 0 : believed_blocked;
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
	if (!may_pretend())
		return;
	if (info->si_code == SI_TKILL)
		syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, info);
	else if (syscall(SYS_rt_sigqueueinfo, getpid(), number, info))
		kill(getpid(), number);
}

static void call_programs_handler(struct taken_signal *signal, const struct delivery *delivery)
{
	struct action action = signal->action;

	if (action.flags & SA_RESETHAND)
		signal->wanted.sa_handler = SIG_DFL;
	action_deliver(&action, delivery);
}

/* Apart, so that a sample does not pay for its stack. */
__attribute__((noinline)) static void pass_on(struct taken_signal *signal, siginfo_t *info,
					      ucontext_t *context, void *restorer)
{
	sighandler_t handler = signal->wanted.sa_handler;
	/* If it is in the mask that will be restored, a call such as sigsuspend() let it in. */
	bool is_blocked = (belief_under(&context->uc_sigmask) & bit_of(signal)) &&
			  !sigismember(&context->uc_sigmask, signal->number);
	/* The kernel lets no program block or ignore the trap of an instruction. */
	bool is_forced = signal->number == SIGTRAP && info->si_code > 0 &&
			 (is_blocked || handler == SIG_IGN);

	if (is_blocked && !is_forced) {
		put_back(signal->number, info, context);
	} else if (is_forced || (handler == SIG_DFL && signal->number == SIGTRAP)) {
		sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
		tgkill(getpid(), gettid(), SIGTRAP);
	} else if (handler != SIG_DFL && handler != SIG_IGN) {
		call_programs_handler(
			signal, &(struct delivery){ signal->number, info, context, restorer });
	}
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int kept_errno = errno;

	if (!is_sample(number, info)) {
		pass_on(&taken[number == SIGTRAP], info, context, __builtin_return_address(0));
		return;
	}
	sanitizer_pause();
	handler_take_sample(info, context);
	sanitizer_resume();
	errno = kept_errno;
	/* A request to preempt may have merged with it. Go never repeats one, and ignores extras.
	 */
	if (number == QUIET_SIGNAL && taken->action.is_of_go &&
	    !belief_under(&((ucontext_t *)context)->uc_sigmask))
		pass_on(taken, info, context, __builtin_return_address(0));
}

static int install(const struct taken_signal *signal)
{
	struct sigaction ours = { .sa_sigaction = on_signal,
				  .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };

	/* Unlike sigfillset(), with the signal that cancels a thread. */
	memset(&ours.sa_mask, 0xff, sizeof(ours.sa_mask));
	return sigaction(signal->number, &ours, NULL);
}

static int has_note_of_go(struct dl_phdr_info *info, __attribute__((unused)) size_t size,
			  __attribute__((unused)) void *context)
{
	struct elf_image elf;

	elf_view_loaded(&elf, info->dlpi_phdr, info->dlpi_phnum, info->dlpi_addr, 0);
	return go_has_marked_loaded(&elf);
}

void signals_take(int number)
{
	struct taken_signal *signal = &taken[number == SIGTRAP];

	owner = getpid();
	if (signal->is_taken)
		return;
	sigaction(number, NULL, &signal->wanted);
	signal->action = action_from(&signal->wanted);
	install(signal);
	signal->is_taken = true;
	actions_take_over(BIT(QUIET_SIGNAL - 1) | (find_taken(SIGTRAP) ? BIT(SIGTRAP - 1) : 0));
}

/* A debugger would stop at every sample, and Go execs by a bare system call. */
bool signals_is_sigtrap_free(void)
{
	scoped_buffer storage = { 0 };
	const char *tracer =
		sysfile_field(sysfile_text(&storage, "", "/proc/self/status"), "TracerPid");
	struct sigaction action;

	return tracer && *tracer == '0' && !dl_iterate_phdr(has_note_of_go, NULL) &&
	       hooked_sigaction(SIGTRAP, NULL, &action) == 0 &&
	       (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
}

unsigned signals_believed_blocked(void)
{
	sigset_t mask;

	return believed_blocked && pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0
		       ? belief_under(&mask)
		       : 0;
}

void signals_unblock_here(unsigned inherited)
{
	sigset_t ours, before;

	if (!may_pretend())
		return;
	sigemptyset(&ours);
	pthread_sigmask(SIG_BLOCK, NULL, &before);
	believed_blocked = inherited;
	blocked_with_them = others_in(&before);
	each_taken(signal) {
		sigaddset(&ours, signal->number);
		believed_blocked |= sigismember(&before, signal->number) ? bit_of(signal) : 0;
	}
	pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
}

void signals_block_as_believed(void)
{
	unsigned believed = signals_believed_blocked();
	sigset_t blocked;

	if (!believed)
		return;
	sigemptyset(&blocked);
	each_taken(signal)
		if (believed & bit_of(signal))
			sigaddset(&blocked, signal->number);
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
	believed_blocked = 0;
}

void signals_hand_back(void)
{
	believed_blocked = signals_believed_blocked();
	each_taken(signal) {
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
	each_taken(signal)
		install(signal);
	signals_unblock_here(believed_blocked);
}

int hooked_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	struct taken_signal *signal = find_taken(number);

	if (!signal)
		return (action && signals_are_ours() ? actions_set
						     : actions_set_plainly)(number, action, old);
	struct sigaction copy = action ? *action : (struct sigaction){ 0 };

	if (old)
		*old = signal->wanted;
	if (!action)
		return 0;
	if (!signals_are_ours())
		return sigaction(number, &copy, NULL);
	signal->action = action_from(&copy);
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
				  : actions_as_seen(number, signal(number, handler));
}

sighandler_t hooked_sysv_signal(int number, sighandler_t handler)
{
	return find_taken(number) ? set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER))
				  : actions_as_seen(number, sysv_signal(number, handler));
}

static int change_mask_and_belief(int how, const sigset_t *set, unsigned named, sigset_t *old)
{
	sigset_t real, copy = *set;

	pthread_sigmask(SIG_BLOCK, NULL, &real);
	unsigned before = belief_under(&real);
	uint64_t others = how == SIG_BLOCK     ? others_in(&real) | others_in(set)
			  : how == SIG_UNBLOCK ? others_in(&real) & ~others_in(set)
					       : others_in(set);

	each_taken(signal)
		if (how != SIG_UNBLOCK)
			sigdelset(&copy, signal->number);
	/* First, since a signal that was put back comes as soon as it is unblocked. */
	blocked_with_them = others & others_in(&real);
	believed_blocked = how == SIG_BLOCK	? before | named
			   : how == SIG_UNBLOCK ? before & ~named
						: named;
	int errnum = pthread_sigmask(how, &copy, old);

	blocked_with_them = others;
	each_taken(signal)
		if (!errnum && old && (before & bit_of(signal)))
			sigaddset(old, signal->number);
	return errnum;
}

int hooked_pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
	bool is_valid = how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK;
	unsigned named = 0;
	sigset_t none;

	each_taken(signal)
		if (set && sigismember(set, signal->number))
			named |= bit_of(signal);
	if (believed_blocked && !may_pretend())
		signals_block_as_believed();
	/* A child of vfork() must leave its parent's belief alone, and has no samples to miss. */
	if ((!named && !believed_blocked) || !may_pretend() ||
	    (set && (!is_valid || !signals_are_ours())))
		return pthread_sigmask(how, set, old);
	sigemptyset(&none);
	return change_mask_and_belief(set ? how : SIG_BLOCK, set ?: &none, named, old);
}

int hooked_sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
	int errnum = hooked_pthread_sigmask(how, set, old);

	if (errnum)
		errno = errnum;
	return errnum ? -1 : 0;
}

/* Only the wall clock's signals come while a thread waits, and it would take them for its own. */
static const sigset_t *without_samples(const sigset_t *set, sigset_t *copy)
{
	if (!set || agent.plan.way != BY_WALL_TIMERS)
		return set;
	*copy = *set;
	sigdelset(copy, QUIET_SIGNAL);
	return copy;
}

int hooked_sigwait(const sigset_t *set, int *number)
{
	return sigwait(without_samples(set, &(sigset_t){ 0 }), number);
}

int hooked_sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
	return sigtimedwait(without_samples(set, &(sigset_t){ 0 }), info, timeout);
}

int hooked_sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
	return hooked_sigtimedwait(set, info, NULL);
}

int hooked_signalfd(int fd, const sigset_t *set, int flags)
{
	return signalfd(fd, without_samples(set, &(sigset_t){ 0 }), flags);
}
