/* The terminal browser: of a finished profile, or of one that a feed keeps replacing. */
#pragma once

#include "profile/hot_spots.h"
#include "profile/profile.h"
#include "symbol/source_file.h"
#include "tui/notice_log.h"

/* What a profile needs among its keys for threads of one name to be told apart. */
#define BROWSER_KEYS (BIT(SORT_PID) | BIT(SORT_TID))

/*
 * What is shown at one time. The browser keeps its place by names, so nothing here need outlive
 * the next call of the feed. Shares are of each section's totals.whole_weight.
 */
struct snapshot {
	/* With its source, for the filter, the events and the loss. NULL while there is none. */
	const struct profile *profile;
	const struct hot_spots *spots; /* of the same functions; NULL if none can be annotated */
	const char *status;	       /* for the heading, not yet safe to print; may be NULL */
	bool has_ended;		       /* no other follows; this one stays on the screen */
};

/* The browser calls these on its own thread. */
struct browser_feed {
	/* A snapshot is due after this many nanoseconds, or when `fd` is readable. */
	uint64_t interval;
	int fd;
	/*
	 * Replaces *snapshot, and leaves `fd` unreadable. It is called at the start and after
	 * zero(), but never while paused or after the end. An error ends the browser.
	 */
	struct tacho_error *(*next)(void *context, struct snapshot *snapshot);
	void (*set_decay)(void *context, bool decays);
	void (*zero)(void *context);
	void *context;
	bool decays; /* at the start */
};

struct browser_options {
	const char *title;		 /* the input or the target, not yet safe to print */
	struct snapshot snapshot;	 /* unless there is a feed */
	const struct browser_feed *feed; /* may be NULL */
	struct notice_log *log;		 /* whose notices are shown as they come */
	bool orders_by_total, shows_samples;
	double limit;		     /* the least total, in percent, of a listed function */
	struct source_search search; /* for annotations */
};

/*
 * Fails unless standard output is a terminal that TERM describes well enough, and keys can be read
 * from standard input or, if that is no terminal, from /dev/tty.
 */
struct tacho_error *browser_check(void);
/*
 * Runs until the user leaves, or until SIGINT, SIGTERM or SIGHUP, which it then gives in
 * *end_signal, else 0. It takes over the signals that end or stop a program, and SIGWINCH, and
 * hands them and the terminal back as they were. Other threads should block them,
 * but for those of faults.
 */
struct tacho_error *browser_run(const struct browser_options *options, int *end_signal);
