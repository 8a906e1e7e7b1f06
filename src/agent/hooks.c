/* The functions of the C library that the agent redirects, and its hooks for threads and exits. */
#include "agent/hooks.h"

#include <pthread.h>
#include <setjmp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <threads.h>

#include "agent/callbacks.h"
#include "agent/children.h"
#include "agent/exec.h"
#include "agent/lifecycle.h"
#include "agent/own_stack.h"
#include "agent/redirect.h"
#include "agent/sandbox.h"
#include "agent/signals.h"
#include "agent/state.h"
#include "agent/threads.h"

static pthread_key_t end_of_thread;

void hooks_watch_own_end(void)
{
	pthread_setspecific(end_of_thread, &end_of_thread);
}

static void enlist(__attribute__((unused)) void *context)
{
	hooks_watch_own_end();
	lifecycle_thread_begins();
}

void hooks_begin_thread(struct signal_stack *stack)
{
	int kept_errno = errno;

	allowed_set_here(stack->start.restrictions);
	if (may_call(CALLS_CONTROL)) {
		stack->tid = gettid();
		own_stack_set_size(stack->start.stack_size);
		signal_stack_install(stack);
		signals_unblock_here(stack->start.believed_blocked);
		signal_stack_run(CALLS_MEMORY, enlist, NULL);
	}
	errno = kept_errno;
}

/* These two end in a jump, so no frame of ours is in the thread's stacks. */
static void *run_thread(void *pointer)
{
	struct signal_stack *stack = pointer;

	hooks_begin_thread(stack);
	return stack->start.run(stack->start.argument);
}

static int run_c11_thread(void *pointer)
{
	struct signal_stack *stack = pointer;

	hooks_begin_thread(stack);
	return stack->start.run_c11(stack->start.argument);
}

static void reserve(void *out)
{
	sandbox_look_for_unseen_filter();
	if (may_call(CALLS_MEMORY | CALLS_SAMPLE) && signals_are_ours())
		*(struct signal_stack **)out = threads_reserve_stack();
}

struct signal_stack *hooks_prepare_thread(void)
{
	struct signal_stack *stack = NULL;

	signal_stack_run(0, reserve, (void *)&stack);
	if (stack)
		stack->start =
			(struct thread_start){ .believed_blocked = signals_believed_blocked(),
					       .restrictions = allowed_here() };
	return stack;
}

static int hooked_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
				 void *(*run)(void *), void *argument)
{
	struct signal_stack *stack = hooks_prepare_thread();

	if (!stack)
		return pthread_create(thread, attributes, run, argument);
	stack->start.run = run;
	stack->start.stack_size = own_stack_size_of(attributes);
	stack->start.argument = argument;
	int errnum = pthread_create(thread, attributes, run_thread, stack);

	if (errnum)
		stack->tid = 0;
	return errnum;
}

static int hooked_thrd_create(thrd_t *thread, thrd_start_t run, void *argument)
{
	struct signal_stack *stack = hooks_prepare_thread();

	if (!stack)
		return thrd_create(thread, run, argument);
	stack->start.run_c11 = run;
	stack->start.stack_size = own_stack_size_of(NULL);
	stack->start.argument = argument;
	int result = thrd_create(thread, run_c11_thread, stack);

	if (result != thrd_success)
		stack->tid = 0;
	return result;
}

static int hooked_sigaltstack(const stack_t *wanted, stack_t *old)
{
	if (!signals_are_ours())
		return sigaltstack(wanted, old);
	if (wanted && !signal_stack_own() && may_call(CALLS_CONTROL))
		signal_stack_install(threads_own_stack());
	return signal_stack_is_pretending() ? signal_stack_pretend(wanted, old)
					    : sigaltstack(wanted, old);
}

_Noreturn void jump_checked(sigjmp_buf place, int value) __asm__("__longjmp_chk");
_Noreturn void jump_unchecked(sigjmp_buf place, int value) __asm__("siglongjmp");

/* The check lets a jump lead down only from what the kernel takes for the alternate stack. */
static void hooked_longjmp_chk(sigjmp_buf place, int value)
{
	if (stack_holds(signal_stack_of_program(), (uintptr_t)__builtin_frame_address(0)))
		jump_unchecked(place, value);
	jump_checked(place, value);
}

static void keep_maps(__attribute__((unused)) void *context)
{
	if (agent_is_sampling_here())
		own_maps_keep();
}

static int hooked_chroot(const char *path)
{
	signal_stack_run(CALLS_READ | CALLS_MEMORY | CALLS_PROCESS, keep_maps, NULL);
	return chroot(path);
}

static void hooked_exit(int status)
{
	lifecycle_process_ends();
	_exit(status);
}

/* Any other call ends in a jump, as clone() needs. */
static long hooked_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	switch (number) {
	case SYS_seccomp:
		return sandbox_seccomp((unsigned)a, (unsigned)b, (void *)c);
	case SYS_prctl:
		if ((int)a == PR_SET_SECCOMP)
			return hooked_prctl((int)a, (unsigned long)b, (unsigned long)c,
					    (unsigned long)d, (unsigned long)e);
		break;
	case SYS_sigaltstack:
		return hooked_sigaltstack((const stack_t *)a, (stack_t *)b);
	case SYS_execve:
		return hooked_execve((const char *)a, (char *const *)b, (char *const *)c);
	case SYS_execveat:
		return hooked_execveat((int)a, (const char *)b, (char *const *)c, (char *const *)d,
				       (int)e);
	default:
		break;
	}
	return syscall(number, a, b, c, d, e, f);
}

static void on_end_of_thread(__attribute__((unused)) void *value)
{
	lifecycle_thread_ends();
}

bool hooks_install(void)
{
	static const struct redirection table[] = {
		{ "pthread_create", hooked_pthread_create },
		{ "thrd_create", hooked_thrd_create },
		{ "timer_create", hooked_timer_create },
		{ "mq_notify", hooked_mq_notify },
		{ "sigaction", hooked_sigaction },
		{ "signal", hooked_signal },
		{ "bsd_signal", hooked_signal },
		{ "ssignal", hooked_signal },
		{ "sysv_signal", hooked_sysv_signal },
		{ "__sysv_signal", hooked_sysv_signal },
		{ "sigaltstack", hooked_sigaltstack },
		{ "__longjmp_chk", hooked_longjmp_chk },
		{ "sigprocmask", hooked_sigprocmask },
		{ "pthread_sigmask", hooked_pthread_sigmask },
		{ "sigwait", hooked_sigwait },
		{ "sigtimedwait", hooked_sigtimedwait },
		{ "sigwaitinfo", hooked_sigwaitinfo },
		{ "signalfd", hooked_signalfd },
		{ "prctl", hooked_prctl },
		{ "syscall", hooked_syscall },
		{ "execve", hooked_execve },
		{ "execveat", hooked_execveat },
		{ "fexecve", hooked_fexecve },
		{ "execv", hooked_execv },
		{ "execvp", hooked_execvp },
		{ "execvpe", hooked_execvpe },
		{ "execl", hooked_execl },
		{ "execle", hooked_execle },
		{ "execlp", hooked_execlp },
		{ "posix_spawn", hooked_posix_spawn },
		{ "posix_spawnp", hooked_posix_spawnp },
		{ "posix_spawn_file_actions_addchdir_np", hooked_addchdir },
		{ "posix_spawn_file_actions_addfchdir_np", hooked_addfchdir },
		{ "system", hooked_system },
		{ "popen", hooked_popen },
		{ "pclose", hooked_pclose },
		{ "wait", hooked_wait },
		{ "waitpid", hooked_waitpid },
		{ "wait3", hooked_wait3 },
		{ "wait4", hooked_wait4 },
		{ "waitid", hooked_waitid },
		{ "chroot", hooked_chroot },
		{ "_exit", hooked_exit },
		{ "_Exit", hooked_exit },
	};
	static bool is_installed, is_whole;

	if (!is_installed) {
		is_installed = true;
		is_whole = pthread_key_create(&end_of_thread, on_end_of_thread) == 0 &&
			   redirect_calls(table, COUNT_OF(table));
	}
	return is_whole;
}
