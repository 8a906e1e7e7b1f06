/* When each stack was sampled, to a resolution that keeps its size bounded. A zeroed one is empty.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/numbers.h"

/* The samples of one stack in one slot of time. */
struct moment {
	uint64_t slot; /* the time, shifted */
	uint32_t section, node;
	uint64_t samples, weight;
};

struct timeline {
	ARRAY(struct moment) moments;
	unsigned shift;
	size_t compact_at;
	uint64_t first_time,
		last_time; /* the first is the start of a wait, which ends at its time */
};

/* False when out of memory. */
bool timeline_add(struct timeline *timeline, uint64_t start, uint64_t time, struct moment moment);
/* Settles on a resolution, and sorts by section, slot and node, with one moment for each. */
void timeline_finish(struct timeline *timeline);
