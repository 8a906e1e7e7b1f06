/* The thread that does a recorder's work for an agent that is on its own. */
#include "agent/scribe.h"

#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include "agent/notebook.h"
#include "agent/state.h"
#include "agent/threads.h"
#include "base/clock.h"
#include "base/scoped.h"
#include "base/text.h"
#include "process/control.h"

#define THREAD_NAME "tacho-agent"
#define TICK (20 * MILLISECOND)
#define PAUSED_TICK (100 * MILLISECOND)
#define SURVEY_PERIOD SECOND
#define PATIENCE (20 * SECOND)
#define UNFINISHED "the file could not be finished in time"

enum request {
	ASKED_NOTHING,
	ASKED_TO_DUMP,
	ASKED_TO_STOP,
};

struct scribe {
	struct settings *settings;
	struct thread thread;
	struct restrictions restrictions; /* of its creator */
	sem_t asked, answered;
	_Atomic enum request request;
	/* The asker's until it asks, and again once it is answered. */
	const char *path;
	bool is_final, was_single_threaded;
	struct tacho_error *answer;
	atomic_bool is_paused, has_begun;
	/* The thread's own. */
	struct control control;
	uint64_t enable_at, survey_at, changes_seen, dumps_seen;
	struct notebook notebook;
};

static uint64_t now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static bool wait_for(sem_t *semaphore, uint64_t time)
{
	struct timespec deadline = timespec_of(now() + time);

	return TEMP_FAILURE_RETRY(sem_clockwait(semaphore, CLOCK_MONOTONIC, &deadline)) == 0;
}

void scribe_pause(struct scribe *scribe, bool is_paused)
{
	scribe->is_paused = is_paused;
	channel_set_paused(&agent.channel, is_paused);
	threads_set_armed(!is_paused);
}

bool scribe_is_paused(const struct scribe *scribe)
{
	return scribe->is_paused;
}

static void stop_listening(struct scribe *scribe)
{
	struct steering *steering = scribe->settings->steering;

	control_close(&scribe->control);
	if (steering)
		atomic_compare_exchange_strong(&steering->listener, &(int){ getpid() }, 0);
}

/* Of the processes of a run, one reads the commands. Another takes over when it is gone. */
static struct tacho_error *listen_if_nobody_does(struct scribe *scribe, bool is_first)
{
	const struct settings *settings = scribe->settings;
	int listener = settings->steering ? settings->steering->listener : 0;

	/* By now a descriptor of that number may be any file of the program's. */
	if (!settings->steering || scribe->control.fd >= 0 ||
	    (!is_first && !starts_with(settings->options.control, "fifo:")))
		return NULL;
	if ((listener && listener != getpid() &&
	     !strchr("ZX", thread_status_read(thread_still_running(listener)).state)) ||
	    !atomic_compare_exchange_strong(&settings->steering->listener, &listener, getpid()))
		return NULL;
	control_close(&scribe->control);
	struct tacho_error *error = control_open(&scribe->control, settings->options.control);

	if (error)
		stop_listening(scribe);
	return error;
}

static void follow_steering(struct scribe *scribe)
{
	const struct steering *steering = scribe->settings->steering;

	if (scribe->changes_seen != steering->changes) {
		scribe->changes_seen = steering->changes;
		scribe->enable_at = UINT64_MAX;
		scribe_pause(scribe, steering->is_paused);
	}
	if (scribe->dumps_seen != steering->dumps) {
		scribe->dumps_seen = steering->dumps;
		notebook_keep_failure(&scribe->notebook, notebook_dump(&scribe->notebook, NULL));
	}
}

/* The program goes on after `stop`, so that is a last dump and a pause. */
static void obey_control(struct scribe *scribe)
{
	struct steering *steering = scribe->settings->steering;

	for (enum control_command command; (command = control_next(&scribe->control, NULL));) {
		if (command == CONTROL_ENABLE || command == CONTROL_DISABLE ||
		    command == CONTROL_STOP) {
			steering->is_paused = command != CONTROL_ENABLE;
			steering->changes++;
		}
		steering->dumps += command == CONTROL_SNAPSHOT || command == CONTROL_STOP;
		follow_steering(scribe);
		control_acknowledge(&scribe->control);
	}
	follow_steering(scribe);
}

/* Gives false if the program has no thread left. */
static bool do_chores(struct scribe *scribe)
{
	if (now() >= scribe->enable_at) {
		scribe->enable_at = UINT64_MAX;
		scribe_pause(scribe, false);
	}
	if (scribe->settings->steering)
		obey_control(scribe);
	notebook_keep_failure(&scribe->notebook, notebook_advance(&scribe->notebook));
	if (now() < scribe->survey_at)
		return true;
	scribe->survey_at = now() + SURVEY_PERIOD;
	tacho_error_free(listen_if_nobody_does(scribe, false));
	return threads_survey();
}

static void close_all_but(int first, int second)
{
	unsigned from = 0;

	for (int i = 0, kept[] = { MIN(first, second), MAX(first, second) }; i < 2; i++) {
		if (kept[i] > (int)from)
			close_range(from, (unsigned)kept[i] - 1, 0);
		from = MAX(from, (unsigned)(kept[i] + 1));
	}
	close_range(from, UINT_MAX, 0);
}

static struct tacho_error *prepare(struct scribe *scribe)
{
	const struct settings *settings = scribe->settings;
	bool is_first = getpid() == settings->origin.pid;
	bool is_apart = close_range(UINT_MAX, UINT_MAX, CLOSE_RANGE_UNSHARE) == 0;
	struct tacho_error *error = is_first ? listen_if_nobody_does(scribe, true) : NULL;

	if (is_apart)
		close_all_but(scribe->control.fd, scribe->control.ack_fd);
	return error ?: notebook_init(&scribe->notebook, settings, is_first);
}

static void answer(struct scribe *scribe, struct tacho_error *error)
{
	scribe->answer = error;
	scribe->request = ASKED_NOTHING;
	sem_post(&scribe->answered);
}

static void serve(struct scribe *scribe)
{
	for (;;) {
		wait_for(&scribe->asked, scribe->is_paused && scribe->enable_at == UINT64_MAX &&
							 scribe->control.fd < 0
						 ? PAUSED_TICK
						 : TICK);
		enum request request = scribe->request;

		if (request == ASKED_TO_DUMP) {
			answer(scribe, notebook_dump(&scribe->notebook, scribe->path));
		} else if (request == ASKED_TO_STOP) {
			return;
		} else if (scribe->has_begun && !do_chores(scribe)) {
			threads_dismiss_all();
			scribe->is_final = true;
			return;
		}
	}
}

static void *run(void *argument)
{
	struct scribe *scribe = argument;

	allowed_set_here(scribe->restrictions);
	struct tacho_error *error = prepare(scribe);

	if (!error) {
		answer(scribe, NULL);
		serve(scribe);
		error = notebook_finish(&scribe->notebook,
					scribe->is_final &&
						getpid() == scribe->settings->origin.pid);
	}
	stop_listening(scribe);
	notebook_deinit(&scribe->notebook);
	answer(scribe, error);
	return NULL;
}

/*
 * No hook tells of the end of a thread that was there before us. If it is the program's last, one
 * of ours ends the process, and that must have the program's descriptors to flush its streams to.
 */
static void *outlast(void *scribe)
{
	struct thread inner = { 0 };

	pthread_setname_np(pthread_self(), THREAD_NAME);
	struct tacho_error *error = thread_start(&inner, THREAD_NAME, run, scribe);

	if (error)
		answer(scribe, error);
	thread_join(&inner);
	return NULL;
}

/* A signal handler may be the caller, with the allocator's lock held: the thread may be stuck on
 * it. */
static void scribe_free(struct scribe *scribe)
{
	struct timespec deadline = timespec_of(now() + SECOND);

	if (!scribe->thread.running ||
	    pthread_clockjoin_np(scribe->thread.handle, NULL, CLOCK_MONOTONIC, &deadline) == 0)
		munmap(scribe, sizeof(*scribe));
}

struct tacho_error *scribe_start(struct settings *settings, bool is_paused, struct scribe **out)
{
	struct scribe *scribe = mmap(NULL, sizeof(*scribe), PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t delay = settings->options.delay;
	bool has_older_threads = !__libc_single_threaded && getpid() == settings->origin.pid;

	if (scribe == MAP_FAILED)
		return error_no_memory();
	scribe->settings = settings;
	scribe->restrictions = allowed_here();
	scribe->is_paused = is_paused;
	scribe->was_single_threaded = __libc_single_threaded;
	scribe->control.fd = scribe->control.ack_fd = -1;
	scribe->enable_at =
		is_paused && delay && delay != DELAY_FOR_EVER
			? clock_convert(settings->origin.time, CLOCK_REALTIME, CLOCK_MONOTONIC) +
				  delay
			: UINT64_MAX;
	scribe->survey_at = now() + TICK;
	scribe->dumps_seen = settings->steering ? settings->steering->dumps : 0;
	sem_init(&scribe->asked, 0, 0);
	sem_init(&scribe->answered, 0, 0);
	struct tacho_error *error = thread_start(&scribe->thread, THREAD_NAME,
						 has_older_threads ? outlast : run, scribe);

	if (!error) {
		TEMP_FAILURE_RETRY(sem_wait(&scribe->answered));
		error = take(scribe->answer);
	}
	if (error)
		scribe_free(scribe);
	else
		*out = scribe;
	return error;
}

static bool ask(struct scribe *scribe, enum request request, uint64_t patience)
{
	scribe->request = request;
	sem_post(&scribe->asked);
	return wait_for(&scribe->answered, patience);
}

void scribe_begin(struct scribe *scribe)
{
	scribe->has_begun = true;
	if (!scribe->was_single_threaded)
		threads_survey();
}

struct tacho_error *scribe_dump(struct scribe *scribe, const char *path,
				const struct notices *notices)
{
	scribe->path = path;
	ask(scribe, ASKED_TO_DUMP, BIT(60));
	notebook_pass_on_notices(&scribe->notebook, notices);
	return take(scribe->answer);
}

struct tacho_error *scribe_stop(struct scribe *scribe, bool is_final, const struct notices *notices,
				bool *is_stuck)
{
	scribe->is_final = is_final;
	*is_stuck = !ask(scribe, ASKED_TO_STOP, PATIENCE);
	if (*is_stuck && notices != scribe->settings->last_words)
		return error_advise(error_new(ETIMEDOUT, UNFINISHED), "it opens all the same");
	if (*is_stuck) {
		notice(notices, UNFINISHED);
		return NULL;
	}
	struct tacho_error *error = take(scribe->answer);

	notebook_pass_on_notices(&scribe->notebook, notices);
	scribe_free(scribe);
	return error;
}
