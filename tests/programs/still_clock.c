/* A library that makes every clock stand still, so that a limit on a rate becomes one on a count.
 */
#include <time.h>

int clock_gettime(__attribute__((unused)) clockid_t clock, struct timespec *now)
{
	*now = (struct timespec){ .tv_sec = 1000 };
	return 0;
}
