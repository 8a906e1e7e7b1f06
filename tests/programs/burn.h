/* What the test programs share. They are built without tail calls, so every call leaves a frame. */
#pragma once

#include <time.h>

#if __has_attribute(noipa)
#define FRAME __attribute__((noipa))
#else
#define FRAME __attribute__((noinline))
#endif
#define INLINE static inline __attribute__((always_inline))

INLINE long cpu_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* By CPU time, so that a busy machine gives as many samples as an idle one. */
#define REPEAT_FOR(milliseconds, statement)                                \
	do {                                                               \
		for (long end = cpu_microseconds() + (milliseconds)*1000L; \
		     cpu_microseconds() < end;)                            \
			statement;                                         \
	} while (0)

INLINE void count_down(void)
{
	for (int left = 200000; left; left--)
		__asm__ volatile("");
}

/* Uses the CPU in the calling function itself. */
INLINE void burn(long milliseconds)
{
	REPEAT_FOR(milliseconds, count_down());
}
