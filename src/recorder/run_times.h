/*
 * How long each new thread of a target ran, as the kernel tells when it ends. Many kernels between
 * 5.13 and 6.19 never do, and the rings take locked memory, so any of these times may be missing.
 */
#pragma once

#include "base/map.h"
#include "event/target.h"
#include "ring/ring.h"

/* One thread's idle event on one CPU, which those that it starts inherit. */
struct run_clock {
	int fd;
	struct ring ring;
};

/* A zeroed one is empty. */
struct run_times {
	ARRAY(struct run_clock) clocks;
	size_t parts; /* how many of them each thread has */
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

/* Adds what has been told since the last call. False if out of memory. */
bool run_times_collect(struct run_times *times, struct map *by_tid);
/* Removes a thread from that map, and gives its nanoseconds if those of every CPU are there. */
bool run_times_take(const struct run_times *times, struct map *by_tid, uint32_t tid,
		    uint64_t *time);
