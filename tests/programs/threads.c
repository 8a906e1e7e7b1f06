/*
 * Spins in one thread for each name.
 * usage: threads NAME...
 */
#include <pthread.h>
#include <sys/prctl.h>

#include "burn.h"

FRAME static void spin(void)
{
	burn(25);
}

static void *worker(void *name)
{
	prctl(PR_SET_NAME, name);
	spin();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[16];

	if (argc > 16)
		return 1;
	for (int i = 1; i < argc; i++)
		if (pthread_create(&threads[i], NULL, worker, argv[i]))
			return 1;
	for (int i = 1; i < argc; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
