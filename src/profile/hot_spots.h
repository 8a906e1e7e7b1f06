/*
 * Where in its functions a profile's weight lies, by line and by address. It is fed every sample
 * once, from a source with wants_lines, and its size follows the number of distinct addresses.
 */
#pragma once

#include "input/input.h"
#include "profile/tree.h"

/* A sample counts once, however often its stack passes through the place. */
struct spot_weights {
	struct amount self; /* with the code that is inlined there */
	struct amount callees;
};

enum spot_kind {
	SPOT_FUNCTION,
	SPOT_LINE,
	SPOT_BODY, /* a piece of machine code that is the function, or into which it is inlined */
	SPOT_ADDRESS,
	SPOT_FRAME, /* only leads to the four that a frame counts for */
};

/* What its kind does not need is zero. */
struct spot_key {
	enum spot_kind kind;
	uint32_t line;
	size_t event;
	const struct function *function, *holder;
	const char *source;
	struct known_file *file;
	/* File offsets or, with no file, addresses. That of a call lies within the call. */
	uint64_t body_start, offset;
};

struct spot {
	struct spot_key key;
	struct spot_weights weights;
	struct amount innermost; /* of self, without what is inlined */
	struct spot *next;	 /* a function's spot leads through all the others that it has */
	struct spot *counts_for[SPOT_FRAME];
	uint64_t last_sample;
};

/* A zeroed one is empty. It borrows its names from the source. */
struct hot_spots {
	struct map by_hash;
	uint64_t samples;
};

struct tacho_error *hot_spots_add(struct hot_spots *spots, const struct named_sample *sample);
void hot_spots_deinit(struct hot_spots *spots);
/* NULL if no sample of the event has the function in its stack. */
const struct spot *hot_spots_of(const struct hot_spots *spots, size_t event,
				const struct function *function);

static inline void spot_weights_add(struct spot_weights *sum, const struct spot_weights *more)
{
	amount_add(&sum->self, &more->self);
	amount_add(&sum->callees, &more->callees);
}

static inline uint64_t total_weight(const struct spot_weights *weights)
{
	return weights->self.weight + weights->callees.weight;
}

static inline uint64_t total_samples(const struct spot_weights *weights)
{
	return weights->self.samples + weights->callees.samples;
}
