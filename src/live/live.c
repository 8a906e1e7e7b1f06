/* Takes the recorder's files from memory, and sums them on a thread of its own. */
#include "live/live.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "base/thread.h"

/* At this size a file ends before its interval does. */
#define LARGEST_FILE (16 * MIB)

enum {
	SPARE_BINARIES = 64
};

struct live {
	struct live_options options;
	int stop, end_file;
	_Atomic(enum history) history;
	atomic_bool wants_zero;
	struct thread thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct finished_file file; /* waits for the thread, unless its descriptor is -1 */
	bool is_over;		   /* for the recorder or for the thread */

	/* The thread's own. */
	struct tacho_error *failure;
	struct tally *next;
	struct finder *finder;
	size_t most_binaries;
	uint64_t start, refreshed_at, fadings;
};

static bool begin_tally(struct live *live)
{
	tally_free(live->next);
	live->next = tally_new(&live->options.source, live->options.keys);
	if (live->next)
		live->next->history = live->history;
	return live->next;
}

struct tacho_error *live_new(const struct live_options *options, struct live **out)
{
	struct live *live = *out = malloc(sizeof(*live));

	if (!live)
		return error_no_memory();
	*live = (struct live){ .options = *options,
			       .stop = -1,
			       .end_file = -1,
			       .history = options->history,
			       .lock = PTHREAD_MUTEX_INITIALIZER,
			       .changed = PTHREAD_COND_INITIALIZER,
			       .file.fd = -1 };
	TRY(doorbell_open(&live->stop));
	TRY(doorbell_open(&live->end_file));
	return begin_tally(live) ? NULL : error_no_memory();
}

void live_free(struct live *live)
{
	if (!live)
		return;
	fd_release(&live->stop);
	fd_release(&live->end_file);
	fd_release(&live->file.fd);
	tacho_error_free(live->failure);
	tally_free(live->next);
	finder_free(live->finder);
	free(live);
}

static struct tacho_error *read_file(struct live *live, int fd)
{
	struct source_options options = live->options.source;
	scoped(sample_source_release) struct sample_source *source = NULL;
	scoped(profile_deinit) struct profile profile = { .keys = live->options.keys,
							  .max_stack = live->options.max_stack };
	/* live_zero() ends a file, so its samples came before. */
	bool is_forgotten = atomic_exchange(&live->wants_zero, false);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	options.paths = &(const char *){ path };
	options.path_count = 1;
	options.lent_finder = live->finder;
	TRY(sample_source_open(&options, &source));
	TRY(profile_load(&profile, source));
	if (is_forgotten)
		return begin_tally(live) && tally_add_events(live->next, &profile)
			       ? NULL
			       : error_no_memory();
	return tally_add(live->next, &profile) ? NULL : error_no_memory();
}

/* The finder saves reading debug information again, and is replaced once most of it is stale. */
static struct tacho_error *add_file(struct live *live, int fd)
{
	const struct source_options *options = &live->options.source;

	if (live->finder && finder_file_count(live->finder) <= live->most_binaries)
		return read_file(live, fd);
	finder_free(take(live->finder));
	TRY(finder_new(&options->finder, options->notices, &live->finder));
	TRY(read_file(live, fd));
	live->most_binaries = 2 * finder_file_count(live->finder) + SPARE_BINARIES;
	return NULL;
}

static bool inherit(struct live *live, const struct profile *earlier)
{
	if (live->next->history == HISTORY_FADES)
		return tally_add_faded(live->next, earlier, ++live->fadings);
	return live->next->history == HISTORY_GOES || tally_add(live->next, earlier);
}

/* The next one is begun first, so that a tally is never shared. */
static struct tacho_error *refresh(struct live *live, bool is_last)
{
	scoped(tally_release) struct tally *done = take(live->next);

	if (!is_last && (!begin_tally(live) || !inherit(live, &done->profile)))
		return error_no_memory();
	live->refreshed_at = clock_ns(CLOCK_MONOTONIC);
	done->elapsed = live->refreshed_at - live->start;
	done->is_last = is_last;
	return live->options.show(live->options.context, take(done));
}

/* Gives one without a descriptor if the recording has failed. */
static struct finished_file await_file(struct live *live)
{
	pthread_mutex_lock(&live->lock);
	while (live->file.fd < 0 && !live->is_over)
		pthread_cond_wait(&live->changed, &live->lock);
	struct finished_file file = live->file;

	live->file.fd = -1;
	pthread_cond_broadcast(&live->changed);
	pthread_mutex_unlock(&live->lock);
	return file;
}

static struct tacho_error *sum_files(struct live *live)
{
	for (;;) {
		struct finished_file file = await_file(live);
		scoped_fd fd = file.fd;

		if (fd < 0)
			return NULL;
		TRY(add_file(live, fd));
		if (file.is_last)
			return refresh(live, true);
		if (file.size < LARGEST_FILE ||
		    clock_ns(CLOCK_MONOTONIC) - live->refreshed_at >= live->options.interval)
			TRY(refresh(live, false));
	}
}

static void declare_over(struct live *live)
{
	pthread_mutex_lock(&live->lock);
	live->is_over = true;
	pthread_cond_broadcast(&live->changed);
	pthread_mutex_unlock(&live->lock);
}

static void *run_thread(void *context)
{
	struct live *live = context;

	live->failure = sum_files(live);
	declare_over(live);
	live_stop(live);
	return NULL;
}

static struct tacho_error *begin(void *context)
{
	struct live *live = context;

	live->start = live->refreshed_at = clock_ns(CLOCK_MONOTONIC);
	TRY(thread_start(&live->thread, "tacho-live", run_thread, live));
	return live->options.begin ? live->options.begin(live->options.context) : NULL;
}

static struct tacho_error *take_file(void *context, struct finished_file file)
{
	struct live *live = context;

	file.fd = fcntl(file.fd, F_DUPFD_CLOEXEC, 0);
	if (file.fd < 0)
		return error_advise(error_os(errno, "cannot pass on the latest samples"),
				    "raise `ulimit -n`");
	pthread_mutex_lock(&live->lock);
	while (live->file.fd >= 0 && !live->is_over)
		pthread_cond_wait(&live->changed, &live->lock);
	fd_release(&live->file.fd);
	live->file = file;
	pthread_cond_broadcast(&live->changed);
	pthread_mutex_unlock(&live->lock);
	return NULL;
}

struct tacho_error *live_run(struct live *live, const struct record_options *options,
			     struct record_summary *summary)
{
	struct consumer consumer = { begin, take_file, live, live->stop, live->end_file };
	struct record_options in_memory = *options;

	in_memory.output = NULL;
	in_memory.consumer = &consumer;
	in_memory.fills_cache = false;
	in_memory.rotation = (struct rotation){ .size = LARGEST_FILE,
						.period = live->options.interval,
						.first_period = live->options.first_interval };
	struct tacho_error *error = record_run(&in_memory, summary);

	declare_over(live);
	thread_join(&live->thread);
	return error ?: take(live->failure);
}

void live_set_history(struct live *live, enum history history)
{
	live->history = history;
}

void live_zero(struct live *live)
{
	live->wants_zero = true;
	doorbell_ring(live->end_file);
}

void live_stop(struct live *live)
{
	doorbell_ring(live->stop);
}
