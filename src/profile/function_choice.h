/* Finds the sampled functions that a typed name means. */
#pragma once

#include "input/samples.h"
#include "profile/hot_spots.h"

struct chosen_functions {
	const struct spot **items;
	size_t count, capacity;
};

/*
 * Gives at least one, heaviest first, for the caller to free. If `typed` is NULL, it is the one
 * that is innermost most.
 */
struct tacho_error *choose_functions(const struct sample_source *source,
				     const struct hot_spots *spots, size_t event, const char *typed,
				     struct chosen_functions *out);
