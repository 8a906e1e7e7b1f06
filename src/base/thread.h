/* Background threads, and waking them from poll(). */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"

struct thread {
	pthread_t handle;
	bool running;
	int pid; /* of the process that has it */
};

/* The thread blocks all signals but those of faults, so it takes none meant for the program. */
struct tacho_error *thread_start(struct thread *thread, const char *name, void *(*run)(void *),
				 void *argument);
/* Does nothing if the thread never started, or in a forked child, which does not have it. */
void thread_join(struct thread *thread);
/* How many CPUs the caller may run on. */
unsigned thread_usable_cpus(void);
/* Asks for the calling thread to run soon after each wake-up. Needs no privilege. */
void thread_prefer_low_latency(void);

/* A doorbell is a descriptor that is readable from when it is rung until it is cleared. */
struct tacho_error *doorbell_open(int *doorbell);
void doorbell_ring(int doorbell);
void doorbell_clear(int doorbell);
