/* One link of a chain of calls, each compiled its own way: NAME calls NEXT, or spins. */
#include "burn.h"

#ifndef NAME
#define NAME spin
#endif

int NAME(void);
#ifdef NEXT
int NEXT(void);
#endif

FRAME int NAME(void)
{
	/* Keeps the return address away from the top of the stack. */
	volatile char local[40] = { 0 };

#ifdef NEXT
	NEXT();
#else
	burn(30);
#endif
	return local[0];
}
