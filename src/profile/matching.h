/* Which functions of two profiles are the same, though the builds differ. */
#pragma once

#include "profile/rows.h"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDE_COUNT
};

#define each_side(side) for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)

/* A zeroed one is empty. */
struct matching {
	/* Those of both, under the names that they are compared by, in the newer file. */
	struct function_table functions;
	/* The index in it of each place's function, or PLACE_AS_CALLER if inlining is left out. */
	uint32_t *function_of_place[SIDE_COUNT];
};

/* Tells `notices` of what it cannot compare in full. Call matching_deinit() either way. */
struct tacho_error *matching_init(struct matching *matching,
				  const struct profile *const profiles[SIDE_COUNT],
				  const struct notices *notices);
void matching_deinit(struct matching *matching);
