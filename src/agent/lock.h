/*
 * A lock whose holder gets no signal and cannot be cancelled, so that no handler can call a hook
 * that needs it, and no thread ends with it.
 */
#pragma once

#include <pthread.h>
#include <signal.h>

struct agent_lock {
	pthread_mutex_t mutex;
	sigset_t mask_before; /* of the holder */
	int cancel_state_before;
};

void agent_lock(struct agent_lock *lock);
void agent_unlock(struct agent_lock *lock);
