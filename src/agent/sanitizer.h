/*
 * ThreadSanitizer sees the agent's calls to the C library but not its atomics. It would report
 * races in the agent's memory, and change the program's exit status.
 */
#pragma once

__attribute__((weak)) void tsan_ignore_begin(void) __asm__("__tsan_ignore_thread_begin");
__attribute__((weak)) void tsan_ignore_end(void) __asm__("__tsan_ignore_thread_end");

static inline void sanitizer_pause(void)
{
	if (tsan_ignore_begin)
		tsan_ignore_begin();
}

static inline void sanitizer_resume(void)
{
	if (tsan_ignore_end)
		tsan_ignore_end();
}
