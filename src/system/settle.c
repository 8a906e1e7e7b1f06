/* Waiting for forks that are under way. */
#include "system/settle.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "system/sysfile.h"

#define LONGEST_FORK (200 * MILLISECOND / 1000)
#define PATIENCE (50 * MILLISECOND)

static bool may_be_forking(int tid)
{
	char state = thread_status_read(tid).state;

	return state == 'R' || state == 'D';
}

static uint64_t time_run(int tid)
{
	scoped_buffer storage = { 0 };

	return strtoull(sysfile_text(&storage, "", "/proc/%d/schedstat", tid) ?: "0", NULL, 10);
}

void threads_let_forks_finish(const struct thread_ids *threads)
{
	struct busy_thread {
		int tid;
		uint64_t until;
	};
	ARRAY(struct busy_thread) busy = { 0 };

	array_each(tid, threads)
		if (*tid != gettid() && may_be_forking(*tid) &&
		    !array_add(&busy, (struct busy_thread){ *tid, time_run(*tid) + LONGEST_FORK }))
			break;
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE;

	array_each(thread, &busy)
		while (may_be_forking(thread->tid) && time_run(thread->tid) < thread->until &&
		       clock_ns(CLOCK_MONOTONIC) < deadline)
			usleep(100);
	free(busy.items);
}

void processes_let_forks_finish(const struct thread_ids *processes)
{
	scoped(thread_ids_deinit) struct thread_ids threads = { 0 };

	usleep(1000);
	tacho_error_free(threads_of_survivors("", processes, &threads));
	threads_let_forks_finish(&threads);
}
