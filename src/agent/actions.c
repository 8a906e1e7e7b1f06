/*
 * The program's signal handlers. The kernel delivers those with SA_ONSTACK on the agent's alternate
 * stack, so one of ours stands in for them and moves their frame.
 */
#include "agent/actions.h"

#include <sys/syscall.h>

#include "agent/modules.h"
#include "agent/signal_stack.h"
#include "agent/state.h"

typedef void handler_function(int number, siginfo_t *info, void *context);

static struct action actions[NSIG];
static uint64_t sampling_signals;
/* Go asks the kernel for the alternate stack, and counts on having the one that it is told of. */
static atomic_bool has_go_runtime;
static THREAD_LOCAL const ucontext_t *on_programs_stack;
static THREAD_LOCAL handler_function *disarming_handler;

static uint64_t bits_of(const sigset_t *set)
{
	uint64_t bits;

	memcpy(&bits, set, sizeof(bits));
	return bits;
}

static void set_bits(sigset_t *set, uint64_t bits)
{
	memcpy(set, &bits, sizeof(bits));
}

static bool is_function(sighandler_t handler)
{
	return handler != SIG_DFL && handler != SIG_IGN;
}

struct action action_from(const struct sigaction *given)
{
	bool is_of_go = is_function(given->sa_handler) && (given->sa_flags & SA_ONSTACK) &&
			modules_is_go((uintptr_t)given->sa_handler);

	if (is_of_go)
		has_go_runtime = true;
	return (struct action){ given->sa_handler, bits_of(&given->sa_mask), given->sa_flags,
				is_of_go };
}

/* With SS_AUTODISARM, a thread has no alternate stack while a handler runs there. */
static void call_disarmed(int number, siginfo_t *info, void *context)
{
	handler_function *handler = disarming_handler;
	stack_t *programs = signal_stack_of_program(), before = *programs;

	*programs = (stack_t){ 0 };
	handler(number, info, context);
	*programs = before;
}

static bool move_to_programs_stack(const struct action *action, const struct delivery *delivery,
				   uint64_t blocked)
{
	const stack_t *stack = signal_stack_of_program();
	uintptr_t bottom = (uintptr_t)stack->ss_sp;

	if (stack_holds(stack, signal_frame_sp(delivery->context)))
		return signal_frame_move(delivery, bottom,
					 signal_frame_top_in_place(delivery->context),
					 action->handler, blocked);
	disarming_handler = action->handler;
	on_programs_stack = signal_frame_move(
		delivery, bottom, bottom + stack->ss_size,
		stack->ss_flags & STACK_AUTODISARM ? (void *)call_disarmed : action->handler,
		blocked);
	return on_programs_stack;
}

static bool move(const struct action *action, const struct delivery *delivery, uint64_t blocked)
{
	const stack_t *kernels = &delivery->context->uc_stack;
	bool has_switched = stack_holds(kernels, (uintptr_t)delivery->context) &&
			    !stack_holds(kernels, signal_frame_sp(delivery->context));

	if (!has_switched || action->is_of_go || !may_call(CALLS_SAMPLE))
		return false;
	if (action->flags & SA_ONSTACK) {
		if (!signal_stack_is_ours(kernels))
			return false;
		if (signal_stack_of_program()->ss_size)
			return move_to_programs_stack(action, delivery, blocked);
		if (has_go_runtime)
			return false;
	}
	return signal_frame_move(delivery, 0, signal_frame_top_in_place(delivery->context),
				 action->handler, blocked);
}

void action_deliver(const struct action *action, const struct delivery *delivery)
{
	const ucontext_t *context = delivery->context;
	uint64_t blocked = bits_of(&context->uc_sigmask) | action->mask |
			   (action->flags & SA_NODEFER ? 0 : BIT(delivery->number - 1));

	if (move(action, delivery, blocked))
		return;
	/* An alternate stack that is in use may have no room for a sample. */
	if (stack_holds(&context->uc_stack, (uintptr_t)context))
		blocked |= sampling_signals;
	if (may_call(CALLS_CONTROL))
		syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof(blocked));
	((handler_function *)action->handler)(delivery->number, delivery->info, delivery->context);
}

static void stand_in(int number, siginfo_t *info, void *context)
{
	struct action action = actions[number];

	action.mask &= ~sampling_signals;
	action_deliver(&action,
		       &(struct delivery){ number, info, context, __builtin_return_address(0) });
}

/* The program's handlers are sampled too. */
static void adjust(const struct action *action, struct sigaction *kernels)
{
	if (!(action->flags & SA_ONSTACK)) {
		set_bits(&kernels->sa_mask, action->mask & ~sampling_signals);
	} else if (action->is_of_go) {
		set_bits(&kernels->sa_mask, action->mask | sampling_signals);
	} else {
		set_bits(&kernels->sa_mask, UINT64_MAX);
		kernels->sa_sigaction = stand_in;
		kernels->sa_flags |= SA_SIGINFO;
	}
}

static void show_as_asked(const struct action *action, struct sigaction *old)
{
	if (old->sa_sigaction == stand_in) {
		old->sa_handler = action->handler;
		old->sa_flags = (old->sa_flags & ~SA_SIGINFO) | (action->flags & SA_SIGINFO);
	}
	if (action->handler && (void *)old->sa_handler == action->handler)
		set_bits(&old->sa_mask, action->mask & ~(BIT(SIGKILL - 1) | BIT(SIGSTOP - 1)));
}

int actions_set_plainly(int number, const struct sigaction *action, struct sigaction *old)
{
	int result = sigaction(number, action, old);

	if (!result && old)
		show_as_asked(&actions[number], old);
	return result;
}

int actions_set(int number, const struct sigaction *action, struct sigaction *old)
{
	if (number < 1 || number >= NSIG || !action || !is_function(action->sa_handler) ||
	    action->sa_sigaction == stand_in)
		return actions_set_plainly(number, action, old);
	struct action before = actions[number];
	struct sigaction kernels = *action;

	actions[number] = action_from(action);
	adjust(&actions[number], &kernels);
	int result = sigaction(number, &kernels, old);

	if (!result && old)
		show_as_asked(&before, old);
	return result;
}

void actions_take_over(uint64_t ours)
{
	sampling_signals = ours;
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (!(ours & BIT(number - 1)) && actions_set_plainly(number, NULL, &action) == 0 &&
		    is_function(action.sa_handler))
			actions_set(number, &action, NULL);
	}
}

sighandler_t actions_as_seen(int number, sighandler_t handler)
{
	return (void *)handler == (void *)stand_in ? (sighandler_t)actions[number].handler
						   : handler;
}

const ucontext_t *actions_context_under(uintptr_t sp)
{
	const stack_t *stack = signal_stack_of_program();
	uintptr_t context = (uintptr_t)on_programs_stack;

	return stack_holds(stack, sp) && sp <= context &&
			       stack_holds(stack, context + sizeof(ucontext_t))
		       ? on_programs_stack
		       : NULL;
}
