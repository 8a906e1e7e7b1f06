/* Each thread's alternate signal stack. */
#include "agent/signal_stack.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "agent/sanitizer.h"
#include "agent/signal_frame.h"
#include "agent/state.h"

#define FUNCTION(name, body)                                            \
	__asm__(".text\n.hidden " name "\n.globl " name "\n.type " name \
		", %function\n.p2align 4\n" name ":\n" body ".size " name ", .-" name "\n")

#if defined(__x86_64__)
#define KERNELS_LEAST_SIZE 2048
FUNCTION("call_on_stack", ".cfi_startproc\npush %rbp\n.cfi_def_cfa_offset 16\n"
			  ".cfi_offset %rbp, -16\nmov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n"
			  "mov %rcx, %rsp\ncall *%rdx\nleave\n.cfi_def_cfa %rsp, 8\nret\n"
			  ".cfi_endproc\n");
#else
#define KERNELS_LEAST_SIZE 5120
FUNCTION("call_on_stack", "stp x29, x30, [sp, -16]!\nmov x29, sp\nmov sp, x3\nblr x2\nmov sp, "
			  "x29\nldp x29, x30, [sp], 16\nret\n");
#endif

static struct {
	struct signal_stack *all, *free;
	size_t count, sweep_at, size;
	_Atomic unsigned running;
} stacks;

static THREAD_LOCAL struct signal_stack *own;
static THREAD_LOCAL stack_t programs;
static THREAD_LOCAL bool is_installed;
static THREAD_LOCAL volatile bool is_ending_run;

static stack_t extent_of(const struct signal_stack *stack)
{
	return (stack_t){ .ss_sp = (char *)stack - stacks.size, .ss_size = stacks.size };
}

/* A thread may take signals up to its last instruction, so only the kernel can say it is gone. */
static void free_those_of_the_dead(void)
{
	size_t living = 0;
	int pid = getpid();

	for (struct signal_stack *stack = stacks.all; stack; stack = stack->next) {
		int tid = stack->tid;

		if (tid < 0 || (tid && (tgkill(pid, tid, 0) == 0 || errno != ESRCH))) {
			living++;
			continue;
		}
		stack->tid = 0;
		stack->next_free = stacks.free;
		stacks.free = stack;
	}
	stacks.sweep_at = living + living / 2;
}

/* Without a guard page, neighbours merge, and threads use up no more of the limit on mappings. */
static struct signal_stack *add_stack(void)
{
	const size_t header = align_up(sizeof(struct signal_stack), 64);

	/* Go runs its handlers on the stack that it finds, and wants 32 KiB. */
	stacks.size =
		align_up(48 * KIB + getauxval(AT_MINSIGSTKSZ), (uint64_t)getpagesize()) - header;
	char *memory = mmap(NULL, stacks.size + header, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	struct signal_stack *stack = (void *)(memory + stacks.size);

	stack->next = stacks.all;
	stacks.all = stack;
	stacks.count++;
	return stack;
}

struct signal_stack *signal_stack_reserve(int tid)
{
	for (struct signal_stack *stack = stacks.all; stack && tid > 0; stack = stack->next)
		if (stack->tid == tid)
			return stack;
	if (!stacks.free && stacks.count && stacks.count >= stacks.sweep_at)
		free_those_of_the_dead();
	struct signal_stack *stack = stacks.free ?: add_stack();

	if (!stack)
		return NULL;
	stacks.free = stacks.free ? stack->next_free : NULL;
	stack->is_taken_up = false;
	stack->tid = tid;
	return stack;
}

struct signal_stack *signal_stack_own(void)
{
	return own;
}

void signal_stack_take_again(void)
{
	if (!own || is_installed)
		return;
	stack_t ours = extent_of(own), before;

	is_installed = sigaltstack(&ours, &before) == 0;
	if (is_installed)
		programs = before;
}

void signal_stack_install(struct signal_stack *stack)
{
	if (own || !stack)
		return;
	own = stack;
	own->is_taken_up = true;
	signal_stack_take_again();
}

/* One that the thread has already is left: the kernel would not replace it while we are on it. */
void signal_stack_install_after(struct signal_stack *stack, ucontext_t *context)
{
	if (own || !stack || context->uc_stack.ss_size)
		return;
	own = stack;
	own->is_taken_up = is_installed = true;
	context->uc_stack = extent_of(stack);
}

void signal_stack_hand_back(void)
{
	stack_t wanted = programs;

	wanted.ss_flags = programs.ss_size ? programs.ss_flags & STACK_AUTODISARM : SS_DISABLE;
	if (is_installed && sigaltstack(&wanted, NULL) == 0)
		is_installed = false;
}

void signal_stack_after_fork(void)
{
	stacks.running = 0;
	if (own)
		own->tid = gettid();
}

bool signal_stack_is_ours(const stack_t *stack)
{
	return own && stack->ss_sp == extent_of(own).ss_sp;
}

stack_t *signal_stack_of_program(void)
{
	return &programs;
}

bool signal_stack_is_pretending(void)
{
	return is_installed;
}

int signal_stack_pretend(const stack_t *wanted, stack_t *old)
{
	stack_t before = programs;
	int disarms = before.ss_flags & STACK_AUTODISARM;
	bool is_on_it = !disarms && stack_holds(&before, (uintptr_t)&before);

	before.ss_flags = disarms | (!before.ss_size ? SS_DISABLE : is_on_it ? SS_ONSTACK : 0);
	if (wanted) {
		int mode = wanted->ss_flags & ~STACK_AUTODISARM;
		stack_t next = mode == SS_DISABLE ? (stack_t){ 0 } : *wanted;
		int errnum = is_on_it						       ? EPERM
			     : mode && mode != SS_ONSTACK && mode != SS_DISABLE	       ? EINVAL
			     : mode != SS_DISABLE && next.ss_size < KERNELS_LEAST_SIZE ? ENOMEM
										       : 0;

		if (errnum) {
			errno = errnum;
			return -1;
		}
		/* A signal may come at any point of this. */
		programs.ss_size = 0;
		atomic_signal_fence(memory_order_seq_cst);
		programs.ss_sp = next.ss_sp;
		programs.ss_flags = next.ss_flags;
		atomic_signal_fence(memory_order_seq_cst);
		programs.ss_size = next.ss_size;
	}
	if (old)
		*old = before;
	return 0;
}

static void run_undisturbed(void (*work)(void *context), void *context)
{
	int kept_errno = errno, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	sanitizer_pause();
	work(context);
	sanitizer_resume();
	pthread_setcancelstate(cancel_state, NULL);
	errno = kept_errno;
}

bool signal_stack_run(unsigned calls, void (*work)(void *context), void *context)
{
	/* setuid() in another thread waits for this one to take a signal of the C library's. */
	uint64_t all = ~(BIT(__SIGRTMIN - 1) | BIT(__SIGRTMIN)), before;

	if (!may_call(calls | CALLS_CONTROL))
		return false;
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all));
	stacks.running++;
	/* A filter for all threads waits for those that it finds running. */
	bool may_run = may_call(calls | CALLS_CONTROL);

	if (may_run && own && (uintptr_t)own - (uintptr_t)&all > stacks.size)
		call_on_stack(work, context, run_undisturbed, own);
	else if (may_run)
		run_undisturbed(work, context);
	stacks.running--;
	is_ending_run = true;
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(before));
	is_ending_run = false;
	return may_run;
}

bool signal_stack_has_held_up_signal(void)
{
	bool has = is_ending_run;

	/* A handler of the program's may never return there. */
	is_ending_run = false;
	return has;
}

bool signal_stack_is_another_running(void)
{
	return stacks.running > 1;
}

void *signal_stack_room(size_t size)
{
	if (!own || size <= own->room_size)
		return own ? own->room : NULL;
	size = align_up(size, 16 * KIB);
	void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (room == MAP_FAILED)
		return NULL;
	if (own->room)
		munmap(own->room, own->room_size);
	own->room_size = size;
	return own->room = room;
}
