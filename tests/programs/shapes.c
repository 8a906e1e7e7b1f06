/*
 * Stacks that are awkward to unwind, and awkward lives of a process.
 * usage: shapes SHAPE
 */
#include <linux/io_uring.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static volatile sig_atomic_t handled;
static volatile long sink;

FRAME static void spin(void)
{
	burn(40);
}

FRAME static void use(void *memory)
{
	(void)memory;
}

FRAME static void untouched_array(void)
{
	char array[40 << 10];

	use(array);
	spin();
}

FRAME static void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		spin();
}

FRAME static void thousand_frames(void)
{
	recurse(1000);
}

FRAME static void too_many_frames(void)
{
	recurse(1100);
}

FRAME static void handler(int number)
{
	spin();
	handled = number;
}

/* On x86-64 the signal may come at the very first byte, which follows another function. */
FRAME static void interrupted(void)
{
	while (!handled)
		;
}

static void await_signal(int flags)
{
	sigaction(SIGVTALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 5000 }, NULL);
}

FRAME static void in_handler(void)
{
	await_signal(0);
	interrupted();
}

FRAME static void on_alternate_stack(void)
{
	static char stack[256 << 10];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	await_signal(SA_ONSTACK);
	interrupted();
}

FRAME static void realigned(size_t size)
{
	_Alignas(256) char aligned[256];
	char variable[size]; /* NOLINT: it is what is being tested */

	use(aligned);
	use(variable);
	spin();
}

FRAME static void over_aligned(void)
{
	realigned(100);
}

FRAME __attribute__((noreturn)) static void never_returns(void)
{
	spin();
	exit(0);
}

/* Built in order and without padding, so the return address is the start of neighbour(). */
FRAME static void ends_in_call(void)
{
	never_returns();
}

FRAME static void neighbour(void)
{
	sink++;
}

/* All prologue and epilogue. */
FRAME static void brief(void)
{
	long a = sink, b = sink, c = sink, d = sink;

	neighbour();
	sink = a;
	sink = b;
	sink = c;
	sink = d;
}

FRAME static void brief_calls(void)
{
	REPEAT_FOR(60, for (int i = 0; i < 50000; i++) brief());
}

FRAME static void through_plt(void)
{
	REPEAT_FOR(150, for (int i = 0; i < 50000; i++) sink = labs(i));
}

FRAME static void in_vdso(void)
{
	struct timespec now;

	REPEAT_FOR(60, for (int i = 0; i < 5000; i++) clock_gettime(CLOCK_MONOTONIC, &now));
}

FRAME static void vfork_once(void)
{
	pid_t child = vfork(); /* NOLINT: it is what is being tested */

	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
}

FRAME static void in_vfork(void)
{
	for (int i = 0; i < 50; i++)
		vfork_once();
}

/* Older kernels go on sampling while they free the memory of an ended process. */
FRAME static void slow_exit(void)
{
	const size_t size = 128 << 20;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, MADV_NOHUGEPAGE);
	memset(memory, 1, size);
	use(memory);
}

/* A thread of this process that never leaves the kernel polls the ring. */
FRAME static void kernel_thread(void)
{
	struct io_uring_params params = { .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 1000 };
	long ring = syscall(SYS_io_uring_setup, 1, &params);

	/* It polls only if woken after it has gone to sleep. */
	for (int i = 0; i < 10; i++) {
		usleep(5000);
		syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0);
	}
}

/* The kernel frees the old memory when the registers are still the old program's. */
FRAME static void slow_exec(void)
{
	slow_exit();
	execlp("true", "true", NULL);
}

FRAME static void orphan(void)
{
	if (fork())
		_exit(0);
	spin();
}

FRAME static void then_wait(void)
{
	spin();
	puts("ready");
	fflush(stdout);
	sink = getchar();
}

#define SHAPE(function)             \
	{                           \
#function, function \
	}

static const struct {
	const char *name;
	void (*run)(void);
} shapes[] = {
	SHAPE(untouched_array), SHAPE(thousand_frames),	   SHAPE(too_many_frames),
	SHAPE(in_handler),	SHAPE(on_alternate_stack), SHAPE(over_aligned),
	SHAPE(ends_in_call),	SHAPE(brief_calls),	   SHAPE(through_plt),
	SHAPE(in_vdso),		SHAPE(in_vfork),	   SHAPE(slow_exit),
	SHAPE(orphan),		SHAPE(then_wait),	   SHAPE(kernel_thread),
	SHAPE(slow_exec),
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(argv[1], shapes[i].name) == 0) {
			shapes[i].run();
			return 0;
		}
	}
	return 1;
}
