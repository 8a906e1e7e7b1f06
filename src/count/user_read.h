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

/* Whether the clock may wrap in this machine's lifetime. One of 56 bits lasts for decades. */
static inline bool clock_may_wrap(const struct perf_event_mmap_page *page)
{
	return (page->capabilities & CLOCK_IS_SHORT) &&
	       page->time_mask - MIN(page->time_mask, page->time_cycles) < BIT(55);
}

/* How long ago the page's times were current. */
ALWAYS_INLINE uint64_t page_age(const struct perf_event_mmap_page *page, bool may_wrap,
				uint64_t clock)
{
	uint64_t shift = page->time_shift, mult = page->time_mult;

	if (shift >= 64)
		__builtin_unreachable();
	if (may_wrap)
		clock = page->time_cycles + ((clock - page->time_cycles) & page->time_mask);
	/* In two parts, since clock * time_mult may not fit. */
	uint64_t high = clock >> shift, low = clock - (high << shift);

	return page->time_offset + high * mult + (low * mult >> shift);
}

/* By a rotation, which takes an instruction less than two shifts. */
ALWAYS_INLINE uint64_t sign_extend(uint64_t value, unsigned width)
{
	uint64_t on_top = value >> (width & 63) | value << (-width & 63);

	return (uint64_t)((int64_t)on_top >> ((64 - width) & 63));
}

enum user_read_mode {
	ANY_CLOCK,  /* without one, the times are those of the last switch */
	LONG_CLOCK, /* for a page whose clock is known not to wrap; it declines without one */
};

/* False if the caller must use read(): the event is not on a counter now, or user access is off. */
ALWAYS_INLINE bool user_read_with(const struct perf_event_mmap_page *page, enum user_read_mode mode,
				  bool (*read_counter)(uint32_t, uint64_t *),
				  uint64_t (*read_clock)(void), struct reading *out)
{
	for (;;) {
		uint32_t lock = page->lock;
		uint64_t counter;

		compiler_fence();
		uint64_t capabilities = page->capabilities;
		bool has_clock = capabilities & CAN_TELL_TIME;

		/* An index of 0 means none, and becomes a counter that does not exist. */
		if (!(capabilities & CAN_READ_COUNTER) || !read_counter(page->index - 1, &counter))
			return false;
		if (mode == LONG_CLOCK && !has_clock)
			return false;
		uint64_t age =
			has_clock ? page_age(page,
					     mode == ANY_CLOCK && (capabilities & CLOCK_IS_SHORT),
					     read_clock())
				  : 0;

		out->raw = (uint64_t)page->offset + sign_extend(counter, page->pmc_width);
		out->enabled = page->time_enabled + age;
		out->running = page->time_running + age;
		compiler_fence();
		/* Old times would scale the count wrongly, unless it needs no scaling. */
		if (__builtin_expect(page->lock == lock, 1))
			return has_clock || out->enabled == out->running;
	}
}
