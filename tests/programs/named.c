/*
 * Runs COMMAND, then spins in the function NAME, which is chosen when compiling. The thread takes
 * the same name, which tells what really ran.
 * usage: named MILLISECONDS [COMMAND]
 */
#include <stdlib.h>
#include <sys/prctl.h>

#include "burn.h"

#ifndef NAME
#define NAME spin
#endif

FRAME static void NAME(long milliseconds)
{
	prctl(PR_SET_NAME, __func__);
	burn(milliseconds);
}

FRAME static void outer(long milliseconds)
{
	NAME(milliseconds);
}

int main(int argc, char **argv)
{
	if (argc < 2 || (argc > 2 && system(argv[2])))
		return 1;
	outer(strtol(argv[1], NULL, 10));
	return 0;
}
