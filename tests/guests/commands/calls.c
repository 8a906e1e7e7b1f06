/*
 * Calls getsid(), which nothing else in a guest does, with each number below COUNT.
 * usage: calls COUNT
 */
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	for (int count = argc > 1 ? atoi(argv[1]) : 0; count > 0; count--)
		getsid(count - 1);
	return 0;
}
