/*
 * Prints the ids of its process and of its thread "helper". Then it obeys lines of the form
 * "VERB N", and answers each with an empty line once it is done.
 *
 *   first, second  takes exactly N page faults in the function of that name
 *   cold           the same in first(), each after dropping code that the agent's handler calls
 *   helper         has the helper call first()
 *   thread, child  has a new thread "newcomer" call first(), or a child process second()
 *   relay          has N threads call first() for one fault each. From the first time on, there is
 *                  always a thread that lives for a millisecond and then starts its successor.
 *   dismiss        ends the helper
 *   spin           uses the CPU for N milliseconds
 *
 * usage: puppet [headless]     with it, the main thread leaves the work to another, and ends
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

/* Each lies within one page, so one read brings its code in. */
#define TOUCHER FRAME __attribute__((aligned(128))) static void

static sem_t for_helper, for_relay, done;
static long amount;

TOUCHER first(volatile char *page)
{
	*page = 1;
}

TOUCHER second(volatile char *page)
{
	*page = 2;
}

FRAME static void fault(void (*toucher)(volatile char *), long count)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	(void)*(volatile char *)toucher;
	for (; count > 0; count--) {
		toucher(page);
		madvise(page, 1, MADV_DONTNEED);
	}
	munmap(page, 1);
}

static void drop_page_of(uintptr_t function)
{
	madvise((void *)(function & -(uintptr_t)getpagesize()), 1, MADV_DONTNEED);
}

static void fault_cold(void)
{
	for (long i = 0; i < amount; i++) {
		drop_page_of(i % 2 ? (uintptr_t)sched_getcpu : (uintptr_t)__errno_location);
		fault(first, 1);
	}
}

static pthread_t start(void *(*run)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL))
		abort();
	return thread;
}

static void *help(void *unused)
{
	prctl(PR_SET_NAME, "helper");
	amount = gettid();
	while (sem_post(&done) == 0 && sem_wait(&for_helper) == 0 && amount >= 0)
		fault(first, amount);
	return unused;
}

static void *visit(void *unused)
{
	prctl(PR_SET_NAME, "newcomer");
	fault(first, amount);
	return unused;
}

static void *run_relay(void *unused)
{
	if (sem_trywait(&for_relay) == 0) {
		fault(first, 1);
		sem_post(&done);
	}
	usleep(1000);
	pthread_detach(start(run_relay));
	return unused;
}

static void relay(void)
{
	static int has_begun;

	if (!has_begun++)
		pthread_detach(start(run_relay));
	for (long i = 0; i < amount; i++) {
		sem_post(&for_relay);
		sem_wait(&done);
	}
}

FRAME static void spin(void)
{
	burn(amount);
}

FRAME static void obey(const char *verb, pthread_t helper)
{
	if (strcmp(verb, "first") == 0) {
		fault(first, amount);
	} else if (strcmp(verb, "second") == 0) {
		fault(second, amount);
	} else if (strcmp(verb, "cold") == 0) {
		fault_cold();
	} else if (strcmp(verb, "helper") == 0) {
		sem_post(&for_helper);
		sem_wait(&done);
	} else if (strcmp(verb, "thread") == 0) {
		pthread_join(start(visit), NULL);
	} else if (strcmp(verb, "child") == 0) {
		if (fork() == 0) {
			fault(second, amount);
			_exit(0);
		}
		wait(NULL);
	} else if (strcmp(verb, "relay") == 0) {
		relay();
	} else if (strcmp(verb, "dismiss") == 0) {
		amount = -1;
		sem_post(&for_helper);
		pthread_join(helper, NULL);
	} else if (strcmp(verb, "spin") == 0) {
		spin();
	} else {
		abort();
	}
}

FRAME static void *serve(__attribute__((unused)) void *unused)
{
	pthread_t helper = start(help);
	char verb[16];

	sem_wait(&done);
	dprintf(STDOUT_FILENO, "%d %ld\n", getpid(), amount);
	while (scanf("%15s %ld", verb, &amount) == 2) {
		obey(verb, helper);
		dprintf(STDOUT_FILENO, "\n");
	}
	exit(0);
}

int main(int argc, __attribute__((unused)) char **argv)
{
	sem_init(&for_helper, 0, 0);
	sem_init(&for_relay, 0, 0);
	sem_init(&done, 0, 0);
	if (argc == 1)
		serve(NULL);
	start(serve);
	pthread_exit(NULL);
}
