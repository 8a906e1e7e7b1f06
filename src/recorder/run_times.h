/*
 * How long each new thread of a target ran, as the kernel tells when it ends. Many kernels between
 * 5.13 and 6.19 never do, and the rings take locked memory, so any of these times may be missing.
 */
#pragma once

#include "base/map.h"
#include "event/target.h"
#include "ring/ring.h"

/* One thread's idle event, which those that it starts inherit. */
struct run_clock {
	int tid, fd;
	struct ring ring;
};

/* A zeroed one is empty. */
struct run_times {
	ARRAY(struct run_clock) clocks;
};

/*
 * Before any other event of the target. Threads trade their events on a switch, and the kernel then
 * trades the counts back by their places in the list, which agree only for the first.
 */
void run_times_open(struct run_times *times, const struct target *target);
/* After the rings that matter more. */
void run_times_map(struct run_times *times);
void run_times_enable(const struct run_times *times, bool enabled);
void run_times_close(struct run_times *times);

/* Puts the nanoseconds, plus 1, of those that have ended since the last call. False if out of
 * memory. */
bool run_times_collect(struct run_times *times, struct map *by_tid);
