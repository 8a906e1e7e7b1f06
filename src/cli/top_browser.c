/* `tacho top` in the browser, which gets a thread of its own: the recorder needs the first. */
#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "base/thread.h"
#include "cli/top.h"
#include "tui/browser.h"

/* So that the screen is not empty for a whole interval. */
#define FIRST_INTERVAL (SECOND / 2)

struct viewer {
	struct top *top;
	struct live *live;
	struct thread thread;
	int doorbell;
	_Atomic(struct tally *) newest; /* one that is not taken in time is replaced */

	/* The thread's own. */
	struct tally *shown;
	struct buffer status;
	struct tacho_error *failure;
};

static void viewer_deinit(struct viewer *viewer)
{
	live_free(viewer->live);
	fd_release(&viewer->doorbell);
	tally_free(viewer->newest);
	tally_free(viewer->shown);
	buffer_deinit(&viewer->status);
}

static struct tacho_error *offer(void *context, struct tally *tally)
{
	struct viewer *viewer = context;

	tally_free(atomic_exchange(&viewer->newest, tally));
	doorbell_ring(viewer->doorbell);
	return NULL;
}

static struct tacho_error *next(void *context, struct snapshot *snapshot)
{
	struct viewer *viewer = context;

	doorbell_clear(viewer->doorbell);
	struct tally *tally = atomic_exchange(&viewer->newest, NULL) ?: take(viewer->shown);

	tally_free(viewer->shown);
	viewer->shown = tally;
	*snapshot = (struct snapshot){ .status = "waiting for samples" };
	if (!tally)
		return NULL;
	uint64_t seconds = tally->elapsed / SECOND;

	viewer->status.size = 0;
	buffer_printf(&viewer->status, "%lu:%02lu%s", seconds / 60, seconds % 60,
		      tally->history == HISTORY_GOES ? ", since the last refresh" : "");
	*snapshot = (struct snapshot){ .profile = &tally->profile,
				       .status = buffer_string(&viewer->status),
				       .has_ended = tally->is_last };
	return buffer_error(&viewer->status);
}

/* Without decay, -z holds again. */
static void set_decay(void *context, bool decays)
{
	const struct viewer *viewer = context;
	bool zeroes = viewer->top->live.history == HISTORY_GOES;

	live_set_history(viewer->live, decays	? HISTORY_FADES
				       : zeroes ? HISTORY_GOES
						: HISTORY_STAYS);
}

static void zero(void *context)
{
	struct viewer *viewer = context;

	live_zero(viewer->live);
	struct tally *waiting = atomic_exchange(&viewer->newest, NULL);

	tally_free(take(viewer->shown));
	if (waiting && waiting->is_last)
		viewer->shown = waiting;
	else
		tally_free(waiting);
}

static void *browse(void *context)
{
	struct viewer *viewer = context;
	struct top *top = viewer->top;
	struct browser_feed feed = { .interval = 2 * top->live.interval,
				     .fd = viewer->doorbell,
				     .next = next,
				     .set_decay = set_decay,
				     .zero = zero,
				     .context = viewer,
				     .decays = top->live.history == HISTORY_FADES };
	scoped_buffer title = { 0 };
	int end_signal;

	buffer_text(&title, "tacho");
	for (char *const *word = top->recording.command_line + 1; *word; word++)
		buffer_printf(&title, " %s", *word);
	viewer->failure = browser_run(
		&(struct browser_options){ .title = buffer_string(&title),
					   .feed = &feed,
					   .log = &top->notices.held,
					   .orders_by_total = top->table.order == REPORT_BY_TOTAL,
					   .shows_samples = top->table.shows_samples,
					   .limit = top->table.limit },
		&end_signal);
	top_notices_release(&top->notices);
	live_stop(viewer->live);
	return NULL;
}

static struct tacho_error *begin(void *context)
{
	struct viewer *viewer = context;
	sigset_t of_terminal;

	sigemptyset(&of_terminal);
	sigaddset(&of_terminal, SIGWINCH);
	sigaddset(&of_terminal, SIGTSTP);
	sigaddset(&of_terminal, SIGCONT);
	pthread_sigmask(SIG_BLOCK, &of_terminal, NULL);
	return thread_start(&viewer->thread, "tacho-browser", browse, viewer);
}

struct tacho_error *top_browse(struct top *top, struct record_summary *summary)
{
	scoped(viewer_deinit) struct viewer viewer = { .top = top, .doorbell = -1 };
	struct record_options recording = top->recording;
	struct live_options options = top->live;

	recording.keeps_terminal = true;
	recording.answers = recording.notices;
	options.keys = BROWSER_KEYS;
	options.first_interval = MIN(FIRST_INTERVAL, options.interval);
	options.begin = begin;
	options.show = offer;
	options.context = &viewer;
	TRY(doorbell_open(&viewer.doorbell));
	TRY(live_new(&options, &viewer.live));
	top_notices_hold(&top->notices);
	struct tacho_error *error = live_run(viewer.live, &recording, summary);

	/* A signal reaches either the recorder or the browser, and must end both. */
	if (viewer.thread.running && (error || summary->was_interrupted))
		pthread_kill(viewer.thread.handle, SIGINT);
	thread_join(&viewer.thread);
	top_notices_release(&top->notices);
	return error_first(error, viewer.failure);
}
