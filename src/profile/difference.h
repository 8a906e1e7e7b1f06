/* What changed from one profile to another, by event and function. */
#pragma once

#include "profile/matching.h"
#include "profile/noise.h"

struct measure {
	struct amount sides[SIDE_COUNT];
	struct noise_test test;
};

struct function_change {
	const struct function *function; /* of the matching */
	struct measure self, total;
	bool is_called; /* and so not only inlined */
	bool leads_to_main;
};

struct event_change {
	const struct section *sections[SIDE_COUNT];
	struct measure all;	     /* of the samples that pass the filters */
	uint64_t wholes[SIDE_COUNT]; /* what shares are taken of */
	bool has_totals;	     /* as it has only if both have stacks */
	ARRAY(struct function_change) functions;
};

/* A zeroed one is empty. It borrows from the profiles. */
struct difference {
	const struct profile *profiles[SIDE_COUNT];
	struct matching matching;
	ARRAY(struct event_change) events;
};

/*
 * The filter to read both with: a shallow copy without the files and functions, whose names may
 * differ between builds. difference_init() applies those once they are matched.
 */
struct filter difference_reading_filter(const struct filter *filter);
/* Fails if the two have no event that can be compared. Call difference_deinit() either way. */
struct tacho_error *difference_init(struct difference *difference, const struct profile *old,
				    const struct profile *new, const struct filter *filter,
				    const struct notices *notices);
void difference_deinit(struct difference *difference);

static inline double measure_change(const struct measure *measure)
{
	return (double)measure->sides[SIDE_NEW].weight - (double)measure->sides[SIDE_OLD].weight;
}
