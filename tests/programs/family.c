/*
 * Calls probed() CALLS times before and after each of its two threads and two children, and they
 * do the same, down to the generation DEPTH. Prints how many calls there were in all. It keeps to
 * one CPU, so that the kernel switches straight from a parent to its child.
 * usage: family DEPTH CALLS
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_long *total;
static long calls;

__attribute__((noipa)) static void probed(void)
{
	++*total;
}

__attribute__((noipa)) static void leave(void)
{
	_exit(0);
}

static void *call(void *unused)
{
	for (long i = 0; i < calls; i++)
		probed();
	return unused;
}

static void live(int depth)
{
	call(NULL);
	for (int i = 0; depth && i < 2; i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, call, NULL) || pthread_join(thread, NULL))
			abort();
		call(NULL);
		if (fork() == 0) {
			live(depth - 1);
			leave();
		}
		wait(NULL);
		call(NULL);
	}
}

int main(int argc, char **argv)
{
	cpu_set_t one = { 0 };

	total = mmap(NULL, sizeof(*total), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	CPU_SET(sched_getcpu(), &one);
	if (argc != 3 || total == MAP_FAILED || sched_setaffinity(0, sizeof(one), &one))
		return 1;
	calls = atol(argv[2]);
	live(atoi(argv[1]));
	printf("%ld\n", (long)*total);
	return 0;
}
