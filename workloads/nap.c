// Each round is 10 ms on the CPU under work() and 30 ms asleep under rest().
// usage: nap ROUNDS
#include <stdlib.h>
#include <time.h>

static volatile long sink;

static long cpu_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

__attribute__((noipa)) void work(void)
{
	for (long end = cpu_ns() + 10000000; cpu_ns() < end;)
		for (int i = 0; i < 20000; i++)
			sink++;
}

__attribute__((noipa)) void rest(void)
{
	struct timespec left = { .tv_nsec = 30000000 };
	while (nanosleep(&left, &left))
		;
	sink++;
}

int main(int argc, char **argv)
{
	for (long rounds = argc > 1 ? atol(argv[1]) : 50; rounds > 0; rounds--) {
		work();
		rest();
	}
	return 0;
}
