/*
 * Watches the clock for a second under 100 frames, and prints each gap in it, in nanoseconds. Given
 * a frequency, it has an event signal it that often, and only counts the signals.
 */
#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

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

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	signals += number == SIGTRAP;
}

static bool start_signals(uint64_t frequency)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_freq = frequency,
					.freq = 1,
					.exclude_kernel = 1,
					.remove_on_exec = 1,
					.sigtrap = 1 };

	return signal(SIGTRAP, count_signal) != SIG_ERR &&
	       syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0;
}

int main(int argc, char **argv)
{
	if (argc > 1 && !start_signals(strtoull(argv[1], NULL, 10))) {
		perror("cannot have an event send signals");
		return 1;
	}
	for (size_t i = 0, count = descend(FRAMES); i < count; i++)
		printf("%u\n", gaps[i]);
	if (signals)
		fprintf(stderr, "signals = %d\n", signals);
	return 0;
}
