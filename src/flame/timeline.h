/* When each stack was sampled, to a resolution that keeps its size bounded. A zeroed one is empty.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/numbers.h"
#include "input/time_range.h"

/* The samples of one stack in one slot of time. */
struct moment {
	uint64_t slot; /* the time, shifted */
	uint32_t section, node;
	uint64_t samples, weight;
};

struct placed_input {
	struct time_span span; /* on its own clock */
	uint64_t offset;       /* from that to the timeline's */
};

struct timeline {
	ARRAY(struct placed_input) inputs;
	ARRAY(struct moment) moments;
	unsigned shift;
	size_t compact_at;
	uint64_t first_time, last_time; /* of all inputs and all samples */
};

void timeline_deinit(struct timeline *timeline);
/*
 * Adds the next input, or updates the span of the last. It follows the others without a gap, unless
 * it ran at the same time as one of them. False when out of memory.
 */
bool timeline_place(struct timeline *timeline, size_t input, struct time_span span);
/* For the last input, on its clock. A wait's span is its length. False when out of memory. */
bool timeline_add(struct timeline *timeline, struct time_span span, struct moment moment);
/* Settles on a resolution, and sorts by section, slot and node, with one moment for each. */
void timeline_finish(struct timeline *timeline);
/* 0 if all happened at one instant. */
uint64_t timeline_duration(const struct timeline *timeline);
uint64_t timeline_slot_count(const struct timeline *timeline);
