/* Keeps starting short threads, from one that is not the first, which has ended. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *nap(void *result)
{
	usleep(1000);
	return result;
}

static void *churn(void *result)
{
	puts("ready");
	fflush(stdout);
	for (pthread_t thread; pthread_create(&thread, NULL, nap, NULL) == 0;)
		pthread_join(thread, NULL);
	return result;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, churn, NULL);
	pthread_exit(NULL);
}
