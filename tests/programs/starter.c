/* Works for less than a period before each short thread. Prints that work's nanoseconds. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

static long cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

__attribute__((noinline)) static long prepare(void)
{
	long start = cpu_time();

	while (cpu_time() < start + 400000)
		for (volatile int i = 0; i < 20000; i++)
			;
	return cpu_time() - start;
}

static void *serve(void *argument)
{
	return argument;
}

int main(void)
{
	long total = 0;

	for (int i = 0; i < 1000; i++) {
		pthread_t thread;

		total += prepare();
		if (pthread_create(&thread, NULL, serve, NULL) || pthread_join(thread, NULL))
			return 1;
	}
	printf("%ld\n", total);
	return 0;
}
