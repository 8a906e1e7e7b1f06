/* The frame that the kernel makes for a signal, and moving it to another stack. */
#include "agent/signal_frame.h"

#include <string.h>
#include <ucontext.h>

#define MOVED(pointer) ((__typeof__(pointer))((uintptr_t)(pointer) + distance))

#if defined(__x86_64__)

enum {
	RED_ZONE = 128,
	TRAP_DIRECTION_AND_RESUME_FLAGS = 0x10500,
	CODE_SEGMENT_OF_64_BITS = 0x33,
};

uintptr_t signal_frame_sp(const ucontext_t *context)
{
	return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

/* It begins with the return address. */
static char *start_of(const struct delivery *delivery)
{
	return (char *)delivery->context - sizeof(void *);
}

static void aim_at_copy(const struct delivery *delivery, uintptr_t distance, void *handler)
{
	mcontext_t *machine = &delivery->context->uc_mcontext;
	greg_t *registers = machine->gregs;

	if (machine->fpregs)
		MOVED(machine)->fpregs = MOVED(machine->fpregs);
	/* Without these, the kernel resets the floating-point state, as for any handler. */
	machine->fpregs = NULL;
	registers[REG_RIP] = (greg_t)handler;
	registers[REG_RSP] = (greg_t)MOVED(start_of(delivery));
	registers[REG_RDI] = delivery->number;
	registers[REG_RSI] = (greg_t)MOVED(delivery->info);
	registers[REG_RDX] = (greg_t)MOVED(delivery->context);
	registers[REG_RAX] = 0;
	registers[REG_EFL] &= ~(greg_t)TRAP_DIRECTION_AND_RESUME_FLAGS;
	registers[REG_CSGSFS] = (registers[REG_CSGSFS] & ~(greg_t)0xffff) | CODE_SEGMENT_OF_64_BITS;
}

#else

enum {
	RED_ZONE = 0,
	BRANCH_TYPE = 3 << 10,
};

uintptr_t signal_frame_sp(const ucontext_t *context)
{
	return context->uc_mcontext.sp;
}

static char *start_of(const struct delivery *delivery)
{
	return (char *)delivery->context - sizeof(siginfo_t);
}

static void aim_at_copy(const struct delivery *delivery, uintptr_t distance, void *handler)
{
	mcontext_t *machine = &delivery->context->uc_mcontext;
	const stack_t *stack = &delivery->context->uc_stack;

	/* Large vector registers lie apart, behind a pointer. */
	for (struct _aarch64_ctx *part = (void *)MOVED(machine)->__reserved; part->magic;
	     part = (void *)((char *)part + part->size))
		if (part->magic == EXTRA_MAGIC)
			((struct extra_context *)part)->datap += distance;
	machine->pc = (uintptr_t)handler;
	machine->sp = (uintptr_t)MOVED(start_of(delivery));
	machine->regs[0] = (unsigned)delivery->number;
	machine->regs[1] = (uintptr_t)MOVED(delivery->info);
	machine->regs[2] = (uintptr_t)MOVED(delivery->context);
	/* The kernel puts a frame record on top. */
	machine->regs[29] = (((uintptr_t)stack->ss_sp + stack->ss_size - 16) & ~15UL) + distance;
	machine->regs[30] = (uintptr_t)delivery->restorer;
	machine->pstate &= ~(uint64_t)BRANCH_TYPE;
}

#endif

uintptr_t signal_frame_top_in_place(const ucontext_t *context)
{
	return signal_frame_sp(context) - RED_ZONE;
}

ucontext_t *signal_frame_move(const struct delivery *delivery, uintptr_t bottom, uintptr_t top,
			      void *handler, uint64_t blocked)
{
	ucontext_t *context = delivery->context;
	char *start = start_of(delivery),
	     *end = (char *)context->uc_stack.ss_sp + context->uc_stack.ss_size;
	/* The saved vector registers must stay aligned. */
	uintptr_t distance = (top - (uintptr_t)end) & ~(uintptr_t)63;

	if ((uintptr_t)MOVED(start) < bottom)
		return NULL;
	memcpy(MOVED(start), start, (size_t)(end - start));
	aim_at_copy(delivery, distance, handler);
	memcpy(&context->uc_sigmask, &blocked, sizeof(blocked));
	return MOVED(context);
}
