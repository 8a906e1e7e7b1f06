/* When each stack was sampled. */
#include "flame/timeline.h"

#include "base/clock.h"

/* Where the first input starts: at the start of a slot, and with room before it. */
#define ORIGIN BIT(62)
/* For a single instant, which has no length to draw. */
#define SHORTEST_AXIS (SECOND / 1000)

enum {
	MOST_SLOTS = 8192,
	FEWEST_SLOTS = 1024,
	/* More are worth a coarser resolution. */
	USUAL_MOMENTS = 500000,
};

void timeline_deinit(struct timeline *timeline)
{
	free(timeline->inputs.items);
	free(timeline->moments.items);
}

uint64_t timeline_duration(const struct timeline *timeline)
{
	return timeline->last_time - timeline->first_time;
}

uint64_t timeline_slot_count(const struct timeline *timeline)
{
	uint64_t last = timeline->first_time + (timeline_duration(timeline) ?: SHORTEST_AXIS);

	return (last >> timeline->shift) - (timeline->first_time >> timeline->shift) + 1;
}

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

	while (timeline_slot_count(timeline) - 1 >= slots)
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

static void cover(struct timeline *timeline, struct time_span span, uint64_t offset)
{
	uint64_t first = span.first + offset, last = span.last + offset;

	/* The times of a damaged file may wrap around. */
	timeline->first_time = MIN(timeline->first_time, MIN(first, last));
	timeline->last_time = MAX(timeline->last_time, MAX(first, last));
}

static uint64_t choose_offset(const struct timeline *timeline, struct time_span span)
{
	array_each(other, &timeline->inputs)
		if (span.first <= other->span.last && other->span.first <= span.last)
			return other->offset;
	return timeline->last_time - span.first;
}

bool timeline_place(struct timeline *timeline, size_t input, struct time_span span)
{
	if (!timeline->inputs.count) {
		timeline->first_time = timeline->last_time = ORIGIN;
		timeline->compact_at = (size_t)2 * USUAL_MOMENTS;
	}
	struct placed_input next = { span, choose_offset(timeline, span) };

	if (input == timeline->inputs.count && !array_add(&timeline->inputs, next))
		return false;
	timeline->inputs.items[input].span = span;
	cover(timeline, span, timeline->inputs.items[input].offset);
	return true;
}

bool timeline_add(struct timeline *timeline, struct time_span span, struct moment moment)
{
	uint64_t offset = timeline->inputs.items[timeline->inputs.count - 1].offset;

	if (timeline->moments.count == timeline->compact_at) {
		compact(timeline);
		timeline->compact_at = MAX(timeline->compact_at, 2 * timeline->moments.count);
	}
	cover(timeline, span, offset);
	moment.slot = (span.last + offset) >> timeline->shift;
	return array_add(&timeline->moments, moment);
}

void timeline_finish(struct timeline *timeline)
{
	compact(timeline);
}
