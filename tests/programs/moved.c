/*
 * Moves its own code to other memory, as programs do to put it on huge pages, and then runs it. It
 * can be built as a library too, with -DLIBRARY. Takes steps:
 *
 *   remap     copies it elsewhere, and moves that back over it
 *   protect   maps fresh memory over it, fills that, and makes it read-only
 *   copy      the same, but it stays writable
 *   late      the same, but it is filled only once a line has been typed
 *   memfd     maps a copy in a file in memory over it
 *   part      as remap, for only the page of spin()
 *   other     as part, but with other code in spin()'s place
 *   fork      the child takes the remaining steps
 *   wait      prints a line, and waits for one
 *   run MS
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

/* The code that does the moving must stay, so what is moved has pages of its own. */
#define MOVED __attribute__((section("moved"), aligned(65536)))

extern char __start_moved[], __stop_moved[]; /* NOLINT(bugprone-reserved-identifier) */
int take_steps(char **step);

MOVED FRAME static void spin(void)
{
	count_down();
}

MOVED FRAME static void work(long milliseconds)
{
	REPEAT_FOR(milliseconds, spin());
}

static char *map(char *at, size_t size, int protection, int fd)
{
	char *memory =
		mmap(at, size, protection,
		     MAP_PRIVATE | (at ? MAP_FIXED : 0) | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (memory == MAP_FAILED)
		exit(2);
	return memory;
}

static void wait_for_line(void)
{
	puts("waiting");
	fflush(stdout);
	getchar();
}

static int move(const char *how)
{
	const int runnable = PROT_READ | PROT_EXEC;
	size_t page = (size_t)getpagesize();
	int is_other = strcmp(how, "other") == 0, is_part = is_other || strcmp(how, "part") == 0;
	char *start = is_part ? (char *)(uintptr_t)spin : __start_moved;
	size_t size =
		is_part ? page : ((uintptr_t)__stop_moved - (uintptr_t)start + page - 1) & -page;
	char *copy = memcpy(map(NULL, size, PROT_READ | PROT_WRITE, -1), start, size);

	if (is_other)
		memset(copy + page / 2, 1, page / 2);
	if (is_part || strcmp(how, "remap") == 0)
		return mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start ||
		       mprotect(start, size, runnable);
	if (strcmp(how, "memfd") == 0) {
		int fd = memfd_create("text", 0);

		return write(fd, copy, size) != (ssize_t)size || !map(start, size, runnable, fd);
	}
	map(start, size, runnable | PROT_WRITE, -1);
	if (strcmp(how, "late") == 0)
		wait_for_line();
	memcpy(start, copy, size);
	__builtin___clear_cache(start, start + size);
	return strcmp(how, "protect") == 0 && mprotect(start, size, runnable);
}

FRAME int take_steps(char **step)
{
	for (int status = 0; *step; step++) {
		if (strcmp(*step, "run") == 0) {
			work(atol(*++step));
		} else if (strcmp(*step, "wait") == 0) {
			wait_for_line();
		} else if (strcmp(*step, "fork") == 0) {
			if (fork())
				return wait(&status) < 0 || status;
		} else if (move(*step)) {
			return 1;
		}
	}
	return 0;
}

#ifndef LIBRARY
int main(int argc, char **argv)
{
	return argc < 2 || take_steps(argv + 1);
}
#endif
