/*
 * Runs with next to no stack to spare, or with alternate stacks, and exits 0 only if it is
 * unharmed. usage: cramped MODE [LIBRARY]     with the agent's library, it starts that itself, late
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <alloca.h>
#include <dlfcn.h>
#include <limits.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "harm.h"

enum {
	SPIN = 40, /* ms */
	SPARE = 768,
	ALTERNATE_SIZE = 32768,
};

static const char *library;
static volatile sig_atomic_t handled;
static stack_t alternate;
static sigjmp_buf way_out;
static sem_t ready;
static void (*cramped_work)(void);

FRAME static void spin(void)
{
	burn(SPIN);
}

static void start_agent(void)
{
	void *agent = library ? dlopen(library, RTLD_NOW) : NULL;

	CHECK(!library || ((int (*)(void *))dlsym(agent, "tacho_agent_start"))(NULL) == 0);
}

FRAME static void at_the_bottom(const char *bottom, void (*work)(void))
{
	volatile char *filler =
		alloca((size_t)((char *)__builtin_frame_address(0) - bottom) - SPARE);

	*filler = 0;
	work();
}

FRAME static void *fill_own_stack(void *unused)
{
	pthread_attr_t attributes;
	void *bottom;
	size_t size;

	CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
	CHECK(pthread_attr_getstack(&attributes, &bottom, &size) == 0);
	at_the_bottom(bottom, cramped_work);
	return unused;
}

static pthread_t start_cramped(size_t size, void (*work)(void))
{
	pthread_attr_t attributes;
	pthread_t thread;

	cramped_work = work;
	pthread_attr_init(&attributes);
	CHECK(pthread_attr_setstacksize(&attributes, size) == 0);
	CHECK(pthread_create(&thread, &attributes, fill_own_stack, NULL) == 0);
	return thread;
}

MODE thread(void)
{
	start_agent();
	join(start_cramped((size_t)PTHREAD_STACK_MIN, spin));
}

MODE first_thread(void)
{
	start_agent();
	CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 }) == 0);
	cramped_work = spin;
	fill_own_stack(NULL);
}

static void spin_until_handled(void)
{
	sem_post(&ready);
	while (!handled)
		count_down();
	spin();
}

MODE older_threads(void)
{
	pthread_t small = start_cramped((size_t)PTHREAD_STACK_MIN, spin_until_handled),
		  large = start_cramped(1 << 20, spin_until_handled);

	CHECK(sem_wait(&ready) == 0 && sem_wait(&ready) == 0);
	start_agent();
	handled = 1;
	spin();
	join(small);
	join(large);
}

MODE fiber(void)
{
	ucontext_t caller, callee;

	start_agent();
	CHECK(getcontext(&callee) == 0);
	callee.uc_stack = (stack_t){ .ss_sp = guarded(SPARE), .ss_size = SPARE };
	callee.uc_link = &caller;
	makecontext(&callee, spin, 0);
	CHECK(swapcontext(&caller, &callee) == 0);
}

static void on_timer(__attribute__((unused)) union sigval value)
{
	fill_own_stack(NULL);
	sem_post(&ready);
}

MODE notified(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer };
	timer_t timer;

	start_agent();
	cramped_work = spin;
	CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	CHECK(timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL) == 0);
	CHECK(TEMP_FAILURE_RETRY(sem_wait(&ready)) == 0);
}

static void spin_and_exec(void)
{
	spin();
	execv("/bin/true", (char *[]){ "true", NULL });
	_exit(1);
}

MODE execs(void)
{
	start_agent();
	join(start_cramped(1 << 20, spin_and_exec));
}

static void spin_and_exit(void)
{
	spin();
	_exit(0);
}

MODE exits(void)
{
	start_agent();
	join(start_cramped(1 << 20, spin_and_exit));
}

/* Its alternate stack is as small as can be, and no memory at all. */
MODE unusable_alternate(void)
{
	stack_t seen;

	start_agent();
	CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_flags == SS_DISABLE && !seen.ss_size);
	alternate = (stack_t){ .ss_sp = (void *)8, .ss_size = 64 };
	CHECK(sigaltstack(&alternate, NULL) < 0 && errno == ENOMEM);
	alternate.ss_size = 5120;
	CHECK(sigaltstack(&alternate, NULL) == 0);
	spin();
	CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_sp == alternate.ss_sp &&
	      seen.ss_size == alternate.ss_size && !seen.ss_flags);
}

static int is_on_alternate(const void *address)
{
	return (uintptr_t)address - (uintptr_t)alternate.ss_sp < alternate.ss_size;
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction seen,
		action = { .sa_sigaction = handler,
			   .sa_flags = SA_SIGINFO | (number == SIGURG ? 0 : SA_ONSTACK) };

	sigaddset(&action.sa_mask, SIGHUP);
	CHECK(sigaction(number, &action, NULL) == 0 && sigaction(number, NULL, &seen) == 0);
	CHECK(seen.sa_sigaction == handler && memcmp(&seen.sa_mask, &action.sa_mask, 8) == 0);
}

FRAME static void on_alternate(int number, siginfo_t *info, void *context)
{
	stack_t seen;
	sigset_t mask;

	CHECK(info->si_signo == number && is_on_alternate(info) && is_on_alternate(context));
	CHECK(sigaltstack(NULL, &seen) == 0 && is_on_alternate(&seen));
	CHECK(seen.ss_flags == (alternate.ss_flags ? SS_DISABLE : SS_ONSTACK));
	CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, number) &&
	      sigismember(&mask, SIGHUP) && !sigismember(&mask, SIGINT));
	if (number == SIGUSR1 && !alternate.ss_flags)
		raise(SIGUSR2);
	else
		spin();
	handled++;
}

/* Set before the agent starts, if that is late. */
static void raise_on_alternate(int flags)
{
	volatile double third = 1.0 / 3;
	stack_t seen;

	alternate = (stack_t){ guarded(ALTERNATE_SIZE), flags, ALTERNATE_SIZE };
	CHECK(sigaltstack(&alternate, NULL) == 0);
	handle(SIGUSR1, on_alternate);
	handle(SIGUSR2, on_alternate);
	start_agent();
	CHECK(third * raise(SIGUSR1) + third == 1.0 / 3 && handled == (flags ? 1 : 2));
	CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_sp == alternate.ss_sp &&
	      seen.ss_flags == flags);
	CHECK((void *)signal(SIGUSR1, SIG_DFL) == (void *)on_alternate);
}

MODE nested_handlers(void)
{
	raise_on_alternate(0);
}

MODE disarming_handler(void)
{
	raise_on_alternate((int)(1U << 31));
}

FRAME static void use_much_stack(int number, siginfo_t *info, __attribute__((unused)) void *context)
{
	volatile char large[1 << 20];

	for (size_t i = 0; i < sizeof(large); i += 512)
		large[i] = 1;
	spin();
	handled += info->si_signo == number;
}

/* Without an alternate stack, handlers have the thread's. */
MODE large_handlers(void)
{
	start_agent();
	handle(SIGUSR1, use_much_stack);
	handle(SIGURG, use_much_stack);
	CHECK(raise(SIGUSR1) == 0 && raise(SIGURG) == 0 && handled == 2);
}

static void jump_out(__attribute__((unused)) int number, siginfo_t *info,
		     __attribute__((unused)) void *context)
{
	CHECK(is_on_alternate(info));
	siglongjmp(way_out, 1);
}

FRAME static void recurse(void)
{
	volatile char frame[1024] = { 1 };

	if (*frame)
		recurse();
}

FRAME static void survive_overflows(void)
{
	for (volatile int i = 0; i < 3; i++)
		if (!sigsetjmp(way_out, 1))
			recurse();
}

/* The jump leads down the stack, which _FORTIFY_SOURCE checks. */
MODE overflows(void)
{
	char above[ALTERNATE_SIZE];

	start_agent();
	CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 }) == 0);
	alternate = (stack_t){ above, 0, sizeof(above) };
	CHECK(sigaltstack(&alternate, NULL) == 0);
	handle(SIGSEGV, jump_out);
	survive_overflows();
	spin();
	alternate.ss_sp = NULL;
}

#define ROW(name)           \
	{                   \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { ROW(thread),	    ROW(first_thread),
		      ROW(older_threads),   ROW(fiber),
		      ROW(notified),	    ROW(execs),
		      ROW(exits),	    ROW(unusable_alternate),
		      ROW(nested_handlers), ROW(disarming_handler),
		      ROW(large_handlers),  ROW(overflows) };

	library = argc > 2 ? argv[2] : NULL;
	sem_init(&ready, 0, 0);
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
