/* When each stack was sampled. */
#include "flame/timeline.h"

enum {
	MOST_SLOTS = 8192,
	FEWEST_SLOTS = 1024,
	/* More are worth a coarser resolution. */
	USUAL_MOMENTS = 500000,
};

static int compare_moments(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;

	return COMPARE(a->section, b->section) ?: COMPARE(a->slot, b->slot) ?: COMPARE(a->node, b->node);
}

static void compact(struct timeline *timeline)
{
	uint64_t slots = timeline->moments.count > USUAL_MOMENTS ? FEWEST_SLOTS : MOST_SLOTS;
	struct moment *moments = timeline->moments.items;
	unsigned before = timeline->shift;
	size_t kept = 0;

	while ((timeline->last_time >> timeline->shift) -
		       (timeline->first_time >> timeline->shift) >=
	       slots)
		timeline->shift++;
	array_each(moment, &timeline->moments)
		moment->slot >>= timeline->shift - before;
	array_sort(&timeline->moments, compare_moments);
	array_each(moment, &timeline->moments)
		if (kept && !compare_moments(&moments[kept - 1], moment)) {
			moments[kept - 1].samples += moment->samples;
			moments[kept - 1].weight += moment->weight;
		} else {
			moments[kept++] = *moment;
		}
	timeline->moments.count = kept;
}

bool timeline_add(struct timeline *timeline, uint64_t start, uint64_t time, struct moment moment)
{
	if (!timeline->moments.count) {
		timeline->first_time = start;
		timeline->compact_at = (size_t)2 * USUAL_MOMENTS;
	}
	if (timeline->moments.count == timeline->compact_at) {
		compact(timeline);
		timeline->compact_at = MAX(timeline->compact_at, 2 * timeline->moments.count);
	}
	timeline->first_time = MIN(timeline->first_time, start);
	timeline->last_time = MAX(timeline->last_time, time);
	moment.slot = time >> timeline->shift;
	return array_add(&timeline->moments, moment);
}

void timeline_finish(struct timeline *timeline)
{
	compact(timeline);
}
