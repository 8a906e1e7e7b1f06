/* Unwinds the stacks that perf copied into its samples, on all CPUs, and keeps their order. */
#pragma once

#include "base/buffer.h"
#include "process/view.h"
#include "unwind/walker.h"

/* A sample on its way through. */
struct held_sample {
	/* It comes out with a callchain that goes on through its stack. */
	const struct tacho_record *record;
	size_t event;
	const char *thread;
	const struct view *view; /* as it was at the sample's time */
};

struct raw_stacks;

/* `arch` is NULL if the stacks cannot be unwound, and are to be marked as cut. */
struct tacho_error *raw_stacks_new(const struct arch *arch, struct raw_stacks **out);
/* Accepts NULL. The code that the views lead to must live until then. */
void raw_stacks_free(struct raw_stacks *stacks);

static inline bool sample_has_user_callchain(const struct tacho_sample *sample)
{
	for (size_t i = 0; i + 1 < sample->callchain_length; i++)
		if (sample->callchain[i] == PERF_CONTEXT_USER)
			return true;
	return false;
}

bool raw_stacks_has_room(const struct raw_stacks *stacks);
/* Copies the record and the view. Samples without a raw stack only keep their place. */
struct tacho_error *raw_stacks_add(struct raw_stacks *stacks, const struct held_sample *sample,
				   const struct perf_event_attr *attr);
/* The oldest, valid until the next call of these three; NULL if there is none. */
struct tacho_error *raw_stacks_take(struct raw_stacks *stacks, const struct held_sample **out);
