/* A library that spends equal times in two local functions under NAME. */
#include "burn.h"

#ifndef NAME
#define NAME plugin
#endif

void NAME(long milliseconds);
void run(long milliseconds);

FRAME static void first_local(long milliseconds)
{
	burn(milliseconds);
}

FRAME static void second_local(long milliseconds)
{
	burn(milliseconds);
}

FRAME void NAME(long milliseconds)
{
	first_local(milliseconds / 2);
	second_local(milliseconds / 2);
}

void run(long milliseconds)
{
	NAME(milliseconds);
}
