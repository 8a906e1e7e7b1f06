/* A profile that owns its names, and is summed from others. */
#pragma once

#include "profile/profile.h"

/* Of what fades, one part in so many goes each time. */
#define FADING_PARTS 8

/* What a refresh keeps of the samples before it. */
enum history {
	HISTORY_FADES,
	HISTORY_STAYS,
	HISTORY_GOES,
};

/* It holds only the stacks, functions and threads that have samples. No place has a file. */
struct tally {
	struct profile profile;
	struct sample_source source; /* has no inputs: only names, events, options and totals */
	struct map origins, places;  /* the index plus 1; colliding entries follow their key */
	uint64_t elapsed;	     /* since sampling began */
	enum history history;	     /* by which it was begun */
	bool is_last;
};

/* The filter of `options` must outlive it. NULL when out of memory. */
struct tally *tally_new(const struct source_options *options, uint64_t keys);
void tally_free(struct tally *tally);

static inline void tally_release(struct tally **tally)
{
	tally_free(*tally);
}

/* `more` must have the events and the keys of those before it. False when out of memory. */
bool tally_add(struct tally *tally, const struct profile *more);
/* The same without its samples. */
bool tally_add_events(struct tally *tally, const struct profile *more);
/* The same with less of each stack. The seed decides which lone samples are forgotten. */
bool tally_add_faded(struct tally *tally, const struct profile *more, uint64_t seed);
