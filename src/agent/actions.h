/* The program's signal handlers, which run on the stack that they would have without the agent. */
#pragma once

#include "agent/signal_frame.h"

/* What the program has asked for. */
struct action {
	void *handler;
	uint64_t mask;
	int flags;
	bool is_of_go;
};

struct action action_from(const struct sigaction *given);
/* From a handler of ours that has every signal blocked, and returns right after this. */
void action_deliver(const struct action *action, const struct delivery *delivery);

/* `ours` has a bit for each signal that brings samples. It adjusts the handlers that there are. */
void actions_take_over(uint64_t ours);
/* As sigaction(), for any other signal. */
int actions_set(int number, const struct sigaction *action, struct sigaction *old);
/* As that, for a child of vfork(), which must leave its parent's memory alone. */
int actions_set_plainly(int number, const struct sigaction *action, struct sigaction *old);
/* What the program takes a handler of the kernel's to be. */
sighandler_t actions_as_seen(int number, sighandler_t handler);
/* What the handler on the program's alternate stack has interrupted, if `sp` is there; or NULL. */
const ucontext_t *actions_context_under(uintptr_t sp);
