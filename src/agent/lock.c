/* A lock whose holder gets no signal and cannot be cancelled. */
#include "agent/lock.h"

void agent_lock(struct agent_lock *lock)
{
	sigset_t all, before;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_mutex_lock(&lock->mutex);
	lock->mask_before = before;
	lock->cancel_state_before = cancel_state;
}

void agent_unlock(struct agent_lock *lock)
{
	sigset_t before = lock->mask_before;
	int cancel_state = lock->cancel_state_before;

	pthread_mutex_unlock(&lock->mutex);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_setcancelstate(cancel_state, NULL);
}
