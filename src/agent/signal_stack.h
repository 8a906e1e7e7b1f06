/*
 * Each thread's alternate signal stack is the agent's, since the thread's own stack may have no
 * room for a signal's frame. The one that the program asks for is only remembered, and its handlers
 * are moved there. The hooks do their work on the agent's too.
 */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "agent/allowed.h"

/* What a new thread is to run, and takes over from its creator. */
struct thread_start {
	void *(*run)(void *);
	int (*run_c11)(void *);
	void *argument;
	size_t stack_size; /* 0 if it is not known */
	unsigned believed_blocked;
	struct restrictions restrictions;
};

/* It lies on top of its stack. Never freed, only used again once its thread is gone. */
struct signal_stack {
	_Atomic int tid; /* 0 if it is free, and -1 until its thread has begun */
	atomic_bool is_taken_up;
	struct signal_stack *next, *next_free;
	struct thread_start start;
	void *room;
	size_t room_size;
};

/* `tid` is -1 for a thread that is yet to start. May be NULL. One thread calls this at a time. */
struct signal_stack *signal_stack_reserve(int tid);
/* The calling thread's, or NULL. */
struct signal_stack *signal_stack_own(void);
/* Makes it the calling thread's, unless that has one. */
void signal_stack_install(struct signal_stack *stack);
/* The same from a handler, as that returns. */
void signal_stack_install_after(struct signal_stack *stack, ucontext_t *context);
/* Gives the kernel the program's stack, or ours again. */
void signal_stack_hand_back(void);
void signal_stack_take_again(void);
void signal_stack_after_fork(void);

bool signal_stack_is_ours(const stack_t *stack);
/* What the program has asked for in this thread. Its size is 0 if there is none. */
stack_t *signal_stack_of_program(void);
/* As sigaltstack(), in a thread whose stack is ours. */
int signal_stack_pretend(const stack_t *wanted, stack_t *old);
bool signal_stack_is_pretending(void);

static inline bool stack_holds(const stack_t *stack, uintptr_t sp)
{
	return sp > (uintptr_t)stack->ss_sp && sp - (uintptr_t)stack->ss_sp <= stack->ss_size;
}

/*
 * Runs `work` there, without signals or cancellation, and keeps errno. False if the thread may not
 * make those calls (enum call_group). Signal-safe.
 */
bool signal_stack_run(unsigned calls, void (*work)(void *context), void *context);
/* For the handler, once: whether its signal had to wait for that function. */
bool signal_stack_has_held_up_signal(void);
/* From within that function: whether another thread is in it too. */
bool signal_stack_is_another_running(void);
/* Memory that stays the calling thread's until its next call, also in a child of vfork(). */
void *signal_stack_room(size_t size);

/* Calls work(first, second) with the stack pointer at `top`. */
void call_on_stack(void *first, void *second, void *work, void *top);
