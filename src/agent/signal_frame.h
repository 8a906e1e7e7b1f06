/* The frame that the kernel makes for a signal, and moving it to another stack. Signal-safe. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* SS_AUTODISARM, which the C library gives no name. */
#define STACK_AUTODISARM ((int)(1U << 31))

struct delivery {
	int number;
	siginfo_t *info;
	ucontext_t *context;
	void *restorer; /* where the kernel has the handler return to */
};

uintptr_t signal_frame_sp(const ucontext_t *context);
/* Under the interrupted function's red zone. */
uintptr_t signal_frame_top_in_place(const ucontext_t *context);

/*
 * Takes a frame on top of the alternate stack, and copies it to between `bottom` and `top`. When
 * the present handler returns, `handler` then starts on the copy with those signals blocked, as if
 * the kernel had called it. Gives the copy's context, or NULL if it does not fit.
 */
ucontext_t *signal_frame_move(const struct delivery *delivery, uintptr_t bottom, uintptr_t top,
			      void *handler, uint64_t blocked);
