/*
 * Watches the clock for a second under 100 frames, and prints for how many nanoseconds it was kept
 * from doing so.
 */
#include <stdio.h>

#include "base/clock.h"

enum {
	FRAMES = 100,
	/* One turn of the loop takes far less. */
	SHORTEST_GAP = 500
};

static uint64_t watch_clock(void)
{
	uint64_t last = clock_ns(CLOCK_MONOTONIC), end = last + SECOND, lost = 0;

	for (uint64_t now; last < end; last = now) {
		now = clock_ns(CLOCK_MONOTONIC);
		lost += now - last > SHORTEST_GAP ? now - last : 0;
	}
	return lost;
}

__attribute__((noinline)) static uint64_t descend(int frames)
{
	volatile uint64_t lost = frames ? descend(frames - 1) : watch_clock();

	return lost;
}

int main(void)
{
	printf("%lu\n", descend(FRAMES));
	return 0;
}
