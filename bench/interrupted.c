/* Watches the clock for a second under 100 frames, and prints each gap in it, in nanoseconds. */
#include <stdio.h>

#include "base/clock.h"

enum {
	FRAMES = 100,
	MOST_GAPS = 1 << 18,
	/* One turn of the loop takes far less. */
	SHORTEST_GAP = 500
};

static uint32_t gaps[MOST_GAPS];

static size_t watch_clock(void)
{
	uint64_t last = clock_ns(CLOCK_MONOTONIC), end = last + SECOND;
	size_t count = 0;

	for (uint64_t now; last < end && count < MOST_GAPS; last = now) {
		now = clock_ns(CLOCK_MONOTONIC);
		if (now - last > SHORTEST_GAP)
			gaps[count++] = (uint32_t)(now - last);
	}
	return count;
}

__attribute__((noinline)) static size_t descend(int frames)
{
	volatile size_t count = frames ? descend(frames - 1) : watch_clock();

	return count;
}

int main(void)
{
	for (size_t i = 0, count = descend(FRAMES); i < count; i++)
		printf("%u\n", gaps[i]);
	return 0;
}
