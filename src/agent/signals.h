/*
 * The signals that bring samples. The program keeps seeing the handlers and masks that it asked
 * for, and gets those of the signals that are its own.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Ignored by default, so one that is still pending after an exec does no harm. */
enum {
	QUIET_SIGNAL = SIGURG
};

/* For good. */
void signals_take(int number);
bool signals_is_sigtrap_free(void);
/* False in a child of vfork(), which shares our memory but has handlers of its own. */
bool signals_are_ours(void);

/* Which of them the calling thread believes to be blocked, for a new thread to inherit. */
unsigned signals_believed_blocked(void);
void signals_unblock_here(unsigned inherited);
/* Gives the calling thread the mask that it believes to have. */
void signals_block_as_believed(void);

/* Around an exec, which keeps masks and what is ignored. The thread's event must be gone. */
void signals_hand_back(void);
void signals_take_again(void);

int hooked_sigaction(int number, const struct sigaction *action, struct sigaction *old);
sighandler_t hooked_signal(int number, sighandler_t handler);
sighandler_t hooked_sysv_signal(int number, sighandler_t handler);
int hooked_pthread_sigmask(int how, const sigset_t *set, sigset_t *old);
int hooked_sigprocmask(int how, const sigset_t *set, sigset_t *old);
int hooked_sigwait(const sigset_t *set, int *number);
int hooked_sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout);
int hooked_sigwaitinfo(const sigset_t *set, siginfo_t *info);
int hooked_signalfd(int fd, const sigset_t *set, int flags);
