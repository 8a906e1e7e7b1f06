/*
 * Uses the CPU for a moment, and says so. Any C library can build it.
 * usage: brief MILLISECONDS
 */
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

FRAME static void spin(long milliseconds)
{
	burn(milliseconds);
}

int main(int argc, char **argv)
{
	spin(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	puts("unharmed");
	return 0;
}
