/* Work that opens a descriptor, done by a bare thread while its caller waits. */
#include "agent/apart.h"

#include <limits.h>
#include <sched.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>

#include "agent/allowed.h"
#include "agent/state.h"

/* Under its usual name, ThreadSanitizer would take it for a fork. */
int bare_clone(int (*run)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");

struct errand {
	void (*work)(void *context);
	void *context;
};

static THREAD_LOCAL bool is_apart;

static int run(void *argument)
{
	const struct errand *errand = argument;

	close_range(0, UINT_MAX, CLOSE_RANGE_UNSHARE);
	is_apart = true;
	errand->work(errand->context);
	is_apart = false;
	return 0;
}

/* It borrows the caller's thread pointer, and the stack under the caller's frames. */
static bool run_in_bare_thread(struct errand *errand)
{
	const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
			  CLONE_SYSVSEM | CLONE_VFORK | CLONE_UNTRACED;
	uintptr_t top = ((uintptr_t)__builtin_frame_address(0) - KIB) & ~(uintptr_t)15;
	uint64_t all = UINT64_MAX, before;

	/* With the C library's own signals, whose handlers would take it for the caller. */
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all));
	bool has_run = bare_clone(run, (void *)top, flags, errand) > 0;

	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(before));
	return has_run;
}

void apart_run(void (*work)(void *context), void *context)
{
	if (__libc_single_threaded || is_apart || !may_call(CALLS_APART | CALLS_CONTROL) ||
	    !run_in_bare_thread(&(struct errand){ work, context }))
		work(context);
}
