/* The threads that are sampled, each with exactly one event or timer while sampling is on. */
#pragma once

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdbool.h>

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
	char name[16];
	struct sampled_thread *next, *next_free;
};

/* For the handler: the calling thread, which cannot be disarmed until it is let go. May be NULL. */
struct sampled_thread *threads_hold_own(void);
void threads_let_go(struct sampled_thread *thread);

void threads_enlist_own(void);
/* With `remembers`, it is not taken for a live one while it is ending. */
void threads_dismiss_own(bool remembers);
/*
 * Enlists those that no hook has seen, dismisses those that have ended, and gives whether any but
 * the agent's own is alive.
 */
bool threads_survey(void);
void threads_set_armed(bool is_armed);
void threads_dismiss_all(void);
/* Says that all have ended, and leaves them armed for what is left of the exit. */
void threads_announce_exit(void);

/* For pthread_atfork(). The child's are all gone. */
void threads_before_fork(void);
void threads_after_fork(bool in_child);
