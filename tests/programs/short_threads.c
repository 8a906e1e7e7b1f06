/*
 * Threads that are shorter than a period. Prints the CPU time of each kind, in nanoseconds.
 * usage: short_threads ROUNDS [wait]
 * With `wait` it starts on a line of input, and ends on another.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct kind {
	const char *name;
	long work, total;
};

static long cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *serve(void *argument)
{
	struct kind *kind = argument;

	pthread_setname_np(pthread_self(), kind->name);
	while (cpu_time() < kind->work)
		for (volatile int i = 0; i < 5000; i++)
			;
	kind->total += cpu_time();
	return NULL;
}

int main(int argc, char **argv)
{
	struct kind kinds[] = { { "heavy", 1500000, 0 }, { "light", 500000, 0 } };

	if (argc > 2)
		getchar();
	for (long i = 0; i < 2 * strtol(argv[1], NULL, 10); i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, serve, &kinds[i % 2]) ||
		    pthread_join(thread, NULL))
			return 1;
	}
	printf("%ld %ld\n", kinds[0].total, kinds[1].total);
	fflush(stdout);
	return argc > 2 && getchar() == EOF;
}
