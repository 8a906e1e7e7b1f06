/* Spends a fifth of its CPU time in steady(), and the rest in threads of half a millisecond. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "harm.h"

FRAME static void *request(void *unused)
{
	pthread_setname_np(pthread_self(), "request");
	while (cpu_microseconds() < 500)
		for (volatile int i = 0; i < 20000; i++)
			;
	return unused;
}

FRAME static void steady(void)
{
	burn(60);
}

int main(void)
{
	steady();
	for (int i = 0; i < 480; i++)
		join(start(request));
	return 0;
}
