/* Threads that run at the same time and share nothing. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "harm.h"

FRAME static void *work(void *unused)
{
	burn(5);
	return unused;
}

int main(void)
{
	pthread_t threads[16];

	for (int i = 0; i < 16; i++)
		threads[i] = start(work);
	for (int i = 0; i < 16; i++)
		join(threads[i]);
	return 0;
}
