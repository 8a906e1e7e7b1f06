/* A thread that calls a function at the times that it asks for. */
#include "recorder/ticker.h"

#include "base/clock.h"

void ticker_init(struct ticker *ticker, pthread_mutex_t *lock, uint64_t (*on_tick)(void *context),
		 void *context)
{
	*ticker = (struct ticker){ on_tick, context, lock, .wakeup = PTHREAD_COND_INITIALIZER };
}

static void *run(void *argument)
{
	struct ticker *ticker = argument;

	thread_prefer_low_latency();
	pthread_mutex_lock(ticker->lock);
	while (!ticker->is_stopping) {
		uint64_t pause = ticker->on_tick(ticker->context);
		struct timespec due = timespec_of(clock_ns(CLOCK_MONOTONIC) + pause);

		if (pause == TICKER_NEVER)
			pthread_cond_wait(&ticker->wakeup, ticker->lock);
		else
			pthread_cond_clockwait(&ticker->wakeup, ticker->lock, CLOCK_MONOTONIC,
					       &due);
	}
	pthread_mutex_unlock(ticker->lock);
	return NULL;
}

struct tacho_error *ticker_wake(struct ticker *ticker)
{
	if (!ticker->thread.running)
		return thread_start(&ticker->thread, "tacho-jit", run, ticker);
	pthread_cond_signal(&ticker->wakeup);
	return NULL;
}

void ticker_deinit(struct ticker *ticker)
{
	if (!ticker->thread.running)
		return;
	pthread_mutex_lock(ticker->lock);
	ticker->is_stopping = true;
	pthread_cond_signal(&ticker->wakeup);
	pthread_mutex_unlock(ticker->lock);
	thread_join(&ticker->thread);
}
