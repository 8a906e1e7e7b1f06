/*
 * How long a target's threads and their descendants ran. When a child ends where a counter cannot
 * count, as on another core type, the kernel drops its last stretch from the time that the counter
 * was enabled. The count would then pass for complete.
 */
#pragma once

#include "event/set.h"

struct place_time {
	int fd; /* -1 for a thread that had ended */
	uint64_t baseline;
};

/* By place; empty, as when zeroed, where the counters' own times will do. */
struct place_times {
	struct place_time *items;
	size_t count, capacity;
};

/*
 * They must never be longer than the counters' own: so open, enable and reset them after those, and
 * disable and read them before.
 */
struct tacho_error *place_times_open(struct place_times *times, const struct event_set *set,
				     const struct target *target);
void place_times_close(struct place_times *times);
void place_times_enable(const struct place_times *times, bool enabled);
void place_times_reset(struct place_times *times);
/* 0 if it is not known. */
uint64_t place_times_read(const struct place_times *times, size_t place);
