/* Uses the CPU in an inlined function that has the name INNER. */
#include "burn.h"

#ifndef INNER
#define INNER inner
#endif

INLINE void INNER(void)
{
	burn(20);
}

static void only_if_unoptimized(void)
{
}

int main(void)
{
	INNER();
	only_if_unoptimized();
	return 0;
}
