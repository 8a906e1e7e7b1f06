/* A recording that is summed as it is made, into a tally for each refresh. */
#pragma once

#include "live/tally.h"
#include "recorder/recorder.h"

struct live_options {
	struct source_options source; /* without paths. Its notices come from another thread. */
	uint64_t keys;		      /* these two as in a profile */
	size_t max_stack;
	uint64_t interval, first_interval; /* the second may be 0 for the same */
	enum history history;
	/* May be NULL. Called once sampling has begun: no other thread may be started before. */
	struct tacho_error *(*begin)(void *context);
	/* Consumes each tally, on a thread of the library's. An error ends the recording. */
	struct tacho_error *(*show)(void *context, struct tally *tally);
	void *context;
};

struct live;

/* Sets *out, to be freed, even if it fails. */
struct tacho_error *live_new(const struct live_options *options, struct live **out);
void live_free(struct live *live);

static inline void live_release(struct live **live)
{
	live_free(*live);
}

/* As record_run(), but it writes no file. Unless it fails, the last tally has been shown. */
struct tacho_error *live_run(struct live *live, const struct record_options *options,
			     struct record_summary *summary);

/* Any thread may call the rest. */

void live_set_history(struct live *live, enum history history);
/* Brings a tally at once, which has none of the samples so far. */
void live_zero(struct live *live);
/* Makes live_run() return, as the end of a duration does. */
void live_stop(struct live *live);
