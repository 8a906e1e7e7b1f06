/* Works on a fiber of the kind that the argument names, and switches back and forth. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "burn.h"

enum {
	SWITCHES = 100000,
	STACK_WORDS = 4096
};

struct transfer {
	void *context, *data;
};

/* Boost.Context's, which its fibers and coroutines are made of. */
void *make_fcontext(void *top, size_t size, void (*entry)(struct transfer));
struct transfer jump_fcontext(void *to, void *data);
void calling_start(void);

static _Alignas(16) uintptr_t stack[STACK_WORDS];
static ucontext_t main_context, fiber_context;
static void *main_sp, *fiber_sp;

__asm__(".text\n"
	".type calling_start, @function\n"
	"calling_start: call *%rbx; ud2\n"
	".size calling_start, . - calling_start");

/* The compiler gives this an FDE that says nothing of the pushes. */
__attribute__((naked, noipa)) static void switch_stacks(void **from __attribute__((unused)),
							void *to __attribute__((unused)))
{
	__asm__("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
		"mov %rsp, (%rdi); mov %rsi, %rsp\n"
		"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

FRAME static void work(void)
{
	burn(20);
}

FRAME static void boost_entry(struct transfer back)
{
	for (work();;)
		back = jump_fcontext(back.context, NULL);
}

FRAME static void context_entry(void)
{
	for (work();;)
		swapcontext(&fiber_context, &main_context);
}

FRAME static void own_entry(void)
{
	for (work();;)
		switch_stacks(&fiber_sp, main_sp);
}

FRAME static void fiber_exit(void)
{
	abort();
}

FRAME static void run_boost(void)
{
	void *fiber = make_fcontext(stack + STACK_WORDS, sizeof(stack), boost_entry);

	for (int i = 0; i < 10 * SWITCHES; i++)
		fiber = jump_fcontext(fiber, NULL).context;
}

FRAME static void run_context(void)
{
	getcontext(&fiber_context);
	fiber_context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&fiber_context, context_entry, 0);
	for (int i = 0; i < SWITCHES / 2; i++)
		swapcontext(&main_context, &fiber_context);
}

FRAME static void run_own(const char *kind)
{
	bool calls = strcmp(kind, "calling") == 0;
	uintptr_t *top = stack + STACK_WORDS - 2;

	if (!calls)
		*--top = strcmp(kind, "zero") == 0 ? 0 : (uintptr_t)fiber_exit;
	*--top = (uintptr_t)(calls ? calling_start : own_entry);
	*--top = (uintptr_t)stack;     /* rbp */
	*--top = (uintptr_t)own_entry; /* rbx */
	fiber_sp = top - 4;
	for (int i = 0; i < 10 * SWITCHES; i++)
		switch_stacks(&main_sp, fiber_sp);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 1;
	if (strcmp(argv[1], "boost") == 0)
		run_boost();
	else if (strcmp(argv[1], "context") == 0)
		run_context();
	else
		run_own(argv[1]);
	return 0;
}
