/* What the tests of the emulated PMU share. */
#pragma once

#include "cases.h"

enum {
	/* Set by QEMU's -icount shift=1. */
	CYCLES_PER_INSTRUCTION = 2,
	/* The cycle counter is a seventh. */
	GENERAL_COUNTERS = 6,
	/* The most instructions that the library and a test add to a loop, for each event. */
	OVERHEAD = 400,
	MILLION = 1000000
};

/* Runs exactly that many instructions, an even number, and a constant few more. */
static __attribute__((noinline, unused)) void execute(uint64_t instructions)
{
#if defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, #2; b.ne 1b" : "+r"(instructions) : : "cc");
#else
	__asm__ volatile("1: sub $2, %0; jne 1b" : "+r"(instructions) : : "cc");
#endif
}

static inline struct tacho_events *parse(const char *text)
{
	struct tacho_events *events;

	assert_ok(tacho_events_parse(text, &events));
	return events;
}

static inline struct tacho_counters *open_counters(const char *text)
{
	struct tacho_events *events = parse(text);
	struct tacho_counters *counters;

	assert_ok(tacho_counters_open(events, NULL, NULL, &counters));
	tacho_events_free(events);
	return counters;
}

/* The text is valid until the next call. */
static inline const char *repeated(const char *event, int times, bool as_group)
{
	static struct buffer text;

	text.size = 0;
	buffer_text(&text, as_group ? "{" : "");
	for (int i = 0; i < times; i++)
		buffer_printf(&text, "%s%s", i ? "," : "", event);
	buffer_text(&text, as_group ? "}" : "");
	return buffer_string(&text);
}

static inline void assert_about(uint64_t value, uint64_t expected, uint64_t error)
{
	assert_in_range(value, expected - error, expected + error);
}
