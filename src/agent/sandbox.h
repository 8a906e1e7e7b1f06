/* The program sets a seccomp filter. The agent first gives up whatever that would forbid. */
#pragma once

/* As the system calls. */
long sandbox_seccomp(unsigned operation, unsigned flags, void *argument);
int hooked_prctl(int option, unsigned long second, unsigned long third, unsigned long fourth,
		 unsigned long fifth);

/*
 * One that is set without the C library cannot be read, so the calling thread then makes no more
 * calls of the agent's. Signals must be blocked.
 */
void sandbox_look_for_unseen_filter(void);
/* The same for one system call's price, which finds only a thread's first filter. */
void sandbox_glance_for_unseen_filter(void);
