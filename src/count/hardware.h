/* The instructions that read a counter and the clock. */
#pragma once

#include "count/user_read.h"

#if defined(__x86_64__)

ALWAYS_INLINE bool hardware_counter(uint32_t number, uint64_t *value)
{
	if (number == UINT32_MAX)
		return false;
	*value = __builtin_ia32_rdpmc((int)number);
	return true;
}

ALWAYS_INLINE uint64_t hardware_clock(void)
{
	return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

/* The counter's number is part of the instruction, so there is a table of them. */
ALWAYS_INLINE bool hardware_counter(uint32_t number, uint64_t *value)
{
	if (number > 31)
		return false;
	__asm__ volatile("adr %0, 1f\n"
			 "add %0, %0, %w1, uxtw #3\n"
#if defined(__ARM_FEATURE_BTI_DEFAULT)
			 "ret %0\n" /* unlike br, it needs no landing pad */
#else
			 "br %0\n"
#endif
			 "1:\n"
			 ".irp n, "
			 "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,"
			 "27,28,29,30\n"
			 "mrs %0, pmevcntr\\n\\()_el0\n"
			 "b 2f\n"
			 ".endr\n"
			 "mrs %0, pmccntr_el0\n"
			 "2:"
			 : "=&r"(*value)
			 : "r"(number));
	return true;
}

ALWAYS_INLINE uint64_t hardware_clock(void)
{
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

#else
#error "tacho runs on x86-64 and arm64"
#endif

ALWAYS_INLINE bool user_read(const struct perf_event_mmap_page *page, enum user_read_mode mode,
			     struct reading *out)
{
	return user_read_with(page, mode, hardware_counter, hardware_clock, out);
}
