/*
 * Runs a copy of a program that is in no directory.
 * usage: pathless PROGRAM [ARGUMENTS]
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 2)
		return 1;
	int file = open(argv[1], O_RDONLY | O_CLOEXEC), copy = memfd_create("copy", MFD_CLOEXEC);

	while (sendfile(copy, file, NULL, 1 << 20) > 0)
		;
	fexecve(copy, argv + 1, environ);
	return 1;
}
