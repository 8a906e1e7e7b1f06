/* The bounds of a demangler: counted allocations, and a timer of the thread's CPU time. */
#include "symbol/demangle_bounds.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/numbers.h"

#define LONGEST_TEXT (256 * KIB)
#define MOST_ALLOCATED (8 * MIB)

enum {
	LONGEST_WITHOUT_CLOCK = 1024,
	TICK_NS = 4000000,
	/* A virtual machine that was paused gets one signal, however long the pause. */
	MOST_TICKS = 4
};

struct block {
	struct block *next;
	size_t size;
	max_align_t bytes[];
};

struct run {
	jmp_buf escape;
	struct buffer *out;
	size_t start, allocated;
	struct block *blocks;
	volatile sig_atomic_t may_jump; /* not from inside the C library's allocator */
	volatile sig_atomic_t ticks;
	bool wants_clock, has_timer;
	timer_t timer;
	sigset_t old_mask;
};

static _Thread_local struct run *volatile current;
static int clock_signal;

static void on_tick(int number)
{
	struct run *run = current;

	(void)number;
	if (run && ++run->ticks >= MOST_TICKS && run->may_jump)
		longjmp(run->escape, 1);
}

/* A real-time signal that the program does not use. Emulators keep the highest for themselves. */
static void choose_signal(void)
{
	struct sigaction old, ours = { .sa_handler = on_tick, .sa_flags = SA_RESTART };

	for (int number = (SIGRTMIN + SIGRTMAX) / 2; !clock_signal && number >= SIGRTMIN; number--)
		if (!sigaction(number, NULL, &old) && old.sa_handler == SIG_DFL &&
		    !sigaction(number, &ours, NULL))
			clock_signal = number;
}

void bounded_start_clock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct run *run = current;
	sigset_t ours;

	if (run->wants_clock)
		return;
	run->wants_clock = true;
	pthread_once(&once, choose_signal);
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = clock_signal,
				  ._sigev_un._tid = gettid() };

	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &run->timer))
		return;
	run->has_timer = true;
	sigemptyset(&ours);
	sigaddset(&ours, clock_signal);
	pthread_sigmask(SIG_UNBLOCK, &ours, &run->old_mask);
	timer_settime(run->timer, 0, &(struct itimerspec){ { 0, TICK_NS }, { 0, TICK_NS } }, NULL);
}

/* Before a call that must not be left by a jump. */
static struct run *hold_jumps(void)
{
	struct run *run = current;

	run->may_jump = false;
	atomic_signal_fence(memory_order_seq_cst);
	return run;
}

static void allow_jumps(struct run *run)
{
	atomic_signal_fence(memory_order_seq_cst);
	if (run->ticks >= MOST_TICKS || run->out->failed)
		longjmp(run->escape, 1);
	run->may_jump = true;
}

void bounded_print(const char *piece, size_t size, void *unused)
{
	struct run *run = hold_jumps();
	size_t length = run->out->size - run->start + size;

	(void)unused;
	if (length > LONGEST_TEXT)
		longjmp(run->escape, 1);
	if (length > LONGEST_WITHOUT_CLOCK)
		bounded_start_clock();
	buffer_add(run->out, piece, size);
	allow_jumps(run);
}

void *bounded_malloc(size_t size)
{
	struct run *run = hold_jumps();

	if (size > MOST_ALLOCATED ||
	    (run->allocated += sizeof(struct block) + size) > MOST_ALLOCATED)
		longjmp(run->escape, 1);
	struct block *block = malloc(sizeof(*block) + size);

	if (!block) {
		run->out->failed = true;
		longjmp(run->escape, 1);
	}
	*block = (struct block){ run->blocks, size };
	run->blocks = block;
	allow_jumps(run);
	return block->bytes;
}

void *bounded_calloc(size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total))
		total = SIZE_MAX;
	return memset(bounded_malloc(total), 0, total);
}

void *bounded_realloc(void *memory, size_t size)
{
	void *copy = bounded_malloc(size);

	if (!memory)
		return copy;
	const struct block *old = (void *)((char *)memory - offsetof(struct block, bytes));

	return memcpy(copy, memory, MIN(old->size, size));
}

/* Everything is freed when the run ends. */
void bounded_free(void *memory)
{
	(void)memory;
}

/* Apart, so that the run is no local variable of the function that the jump returns to. */
__attribute__((noinline)) static enum demangling
attempt(struct run *run, bounded_demangler *demangler, const char *name)
{
	if (setjmp(run->escape)) {
		current = NULL;
		return GIVEN_UP;
	}
	current = run;
	run->may_jump = true;
	bool is_demangled = demangler(name);

	current = NULL;
	return is_demangled ? DEMANGLED : NOT_UNDERSTOOD;
}

enum demangling demangle_bounded(bounded_demangler *demangler, const char *name, struct buffer *out)
{
	struct run run = { .out = out, .start = out->size };
	enum demangling result = attempt(&run, demangler, name);

	if (run.has_timer)
		timer_delete(run.timer);
	/* A jump from the handler leaves its signal blocked. */
	if (run.has_timer && (result == GIVEN_UP || sigismember(&run.old_mask, clock_signal)))
		pthread_sigmask(SIG_SETMASK, &run.old_mask, NULL);
	for (struct block *block; (block = run.blocks); free(block))
		run.blocks = block->next;
	if (result != DEMANGLED)
		out->size = run.start;
	return result;
}
