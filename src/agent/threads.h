/* The threads that are sampled, each with exactly one event or timer while sampling is on. */
#pragma once

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "agent/signal_stack.h"
#include "recorder/ledger.h"

enum thread_state {
	THREAD_UNARMED,
	THREAD_ARMED,
	THREAD_IN_HANDLER,
};

/* Never freed, only used again, so a handler can always look at it. */
struct sampled_thread {
	_Atomic int tid; /* 0 if it is free */
	_Atomic enum thread_state state;
	struct perf_event_mmap_page *ring; /* NULL with a timer */
	int timer;
	bool is_announced;
	bool is_off; /* a signal could harm it, so it is not armed */
	char name[TASK_NAME_SIZE];
	struct signal_stack *stack;
	/* On its CPU clock: from when it is still to be settled, and up to when it has samples. */
	uint64_t start;
	_Atomic uint64_t accounted;
	uint64_t enabled_seen; /* of its event, at the latest sample */
	uint32_t pauses;       /* the channel's count at that start */
	struct sampled_thread *next, *next_free;
};

/* For the handler: the calling thread, which cannot be disarmed until it is let go. May be NULL. */
struct sampled_thread *threads_hold_own(void);
void threads_let_go(struct sampled_thread *thread);

/* These two are signal-safe. The second may give NULL. */
int threads_own_tid(void);
struct signal_stack *threads_own_stack(void);
/*
 * For a thread that is about to start, with all else that it will need: its first malloc() would
 * make it a heap, and may open files for that. May be NULL.
 */
struct signal_stack *threads_reserve_stack(void);

/* `start` is as for cpu_time_begin_thread(). */
void threads_enlist_own(uint64_t start);
/* For one that ends under a filter that lets it do no more. Another thread will dismiss it. */
void threads_abandon_own(void);
/* For a filter: the calling thread or all threads are to get no more signals, or again. */
void threads_set_off(bool is_for_all, bool is_off);
void threads_dismiss_own_before_exec(void);
/* With `remembers`, it is not taken for a live one while it is ending. */
void threads_dismiss_own(bool remembers);
/*
 * Enlists those that no hook has seen, dismisses those that have ended, and gives whether any but
 * the agent's own is alive.
 */
bool threads_survey(void);
void threads_set_armed(bool is_armed);
void threads_dismiss_all(void);
/* Writes the CPU time of each that has no samples. It takes no lock. */
void threads_settle_all(void);
/* Says that all have ended, and leaves them armed for what is left of the exit. */
void threads_announce_exit(void);

/* For pthread_atfork(). The child's are all gone. */
void threads_before_fork(void);
void threads_after_fork(bool in_child);
