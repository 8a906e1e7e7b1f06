/* A thread that calls a function at the times that it asks for. It starts when first needed. */
#pragma once

#include <stdint.h>

#include "base/thread.h"

#define TICKER_NEVER UINT64_MAX

struct ticker {
	/* Runs under the lock. Gives in how many nanoseconds it is due again, or TICKER_NEVER. */
	uint64_t (*on_tick)(void *context);
	void *context;
	pthread_mutex_t *lock;
	pthread_cond_t wakeup;
	struct thread thread;
	bool is_stopping;
};

void ticker_init(struct ticker *ticker, pthread_mutex_t *lock, uint64_t (*on_tick)(void *context),
		 void *context);
/* Under the lock. Makes a tick due at once. */
struct tacho_error *ticker_wake(struct ticker *ticker);
/* Not under the lock. */
void ticker_deinit(struct ticker *ticker);
