/*
 * Reading a counter through its control page, with no system call. Only the thread that it counts
 * may. The hardware is passed in, so that the protocol can be tested without it.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "base/numbers.h"

struct reading {
	uint64_t raw, enabled, running;
};

/* The bits of the page's `capabilities`. */
enum {
	CAN_READ_COUNTER = 1 << 2,
	CAN_TELL_TIME = 1 << 3,
	CLOCK_IS_SHORT = 1 << 5
};

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* The kernel changes the page only by interrupting this very thread, so this is fence enough. */
ALWAYS_INLINE void compiler_fence(void)
{
	__asm__ volatile("" ::: "memory");
}

/* How long ago the page's times were current. */
ALWAYS_INLINE uint64_t page_age(const struct perf_event_mmap_page *page, uint64_t capabilities,
				uint64_t clock)
{
	unsigned shift = page->time_shift & 63;

	if (capabilities & CLOCK_IS_SHORT)
		clock = page->time_cycles + ((clock - page->time_cycles) & page->time_mask);
	/* In two parts, since clock * time_mult may not fit. */
	uint64_t high = clock >> shift, low = clock - (high << shift);

	return page->time_offset + high * page->time_mult + (low * page->time_mult >> shift);
}

/*
 * False if the caller must use read(): the event is not on a counter now, user access is off, or
 * a `required` capability is missing. Without a clock, the times are those of the last switch.
 */
ALWAYS_INLINE bool user_read_with(const struct perf_event_mmap_page *page, uint64_t required,
				  bool (*read_counter)(uint32_t, uint64_t *),
				  uint64_t (*read_clock)(void), struct reading *out)
{
	for (;;) {
		uint32_t lock = page->lock;
		uint64_t counter;

		compiler_fence();
		uint64_t capabilities = page->capabilities;

		/* An index of 0 means none, and becomes a counter that does not exist. */
		if ((~capabilities & required) || !read_counter(page->index - 1, &counter))
			return false;
		unsigned unused_bits = -page->pmc_width & 63;
		uint64_t age = capabilities & CAN_TELL_TIME
				       ? page_age(page, capabilities, read_clock())
				       : 0;

		out->raw = (uint64_t)page->offset +
			   (uint64_t)((int64_t)(counter << unused_bits) >> unused_bits);
		out->enabled = page->time_enabled + age;
		out->running = page->time_running + age;
		compiler_fence();
		/* Old times would scale the count wrongly, unless it needs no scaling. */
		if (__builtin_expect(page->lock == lock, 1))
			return (capabilities & CAN_TELL_TIME) || out->enabled == out->running;
	}
}
