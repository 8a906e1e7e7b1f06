// Starts THREADS threads that each wake twice a second, says so, and ends when stdin does.
// usage: crowd THREADS
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *doze(void *arg)
{
	while (usleep(500000) == 0)
		;
	return arg;
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_t thread;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	for (long count = argc > 1 ? atol(argv[1]) : 100; count > 0; count--)
		if (pthread_create(&thread, &small, doze, NULL))
			abort();
	puts("ready");
	fflush(stdout);
	getchar();
	return 0;
}
