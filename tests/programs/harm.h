/* For programs that exit with 0 only if a profiler inside them has done no harm. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define CHECK(condition)                                                                         \
	do {                                                                                     \
		if (!(condition)) {                                                              \
			dprintf(STDERR_FILENO, "harmed at line %d: %s\n", __LINE__, #condition); \
			_exit(1);                                                                \
		}                                                                                \
	} while (0)
#define MODE FRAME static void

static inline pthread_t start(void *(*run)(void *))
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, run, NULL) == 0);
	return thread;
}

static inline void join(pthread_t thread)
{
	CHECK(pthread_join(thread, NULL) == 0);
}

static inline int status_of(pid_t child)
{
	int status;

	CHECK(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child);
	return status;
}

static inline void *guarded(size_t size)
{
	size_t guard = (size_t)getpagesize();
	char *memory = mmap(NULL, guard + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	CHECK(memory != MAP_FAILED && mprotect(memory, guard, PROT_NONE) == 0);
	return memory + guard;
}
