/* Starts threads that each take a page fault in the kernel before their first instruction. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/wait.h>

static int nothing(void *argument)
{
	return argument != NULL;
}

int main(void)
{
	static char stack[65536] __attribute__((aligned(16)));

	for (int i = 0; i < 20; i++) {
		int *untouched = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		int child =
			clone(nothing, stack + sizeof(stack),
			      CLONE_VM | CLONE_CHILD_SETTID | SIGCHLD, NULL, NULL, NULL, untouched);

		if (child < 0 || waitpid(child, NULL, 0) != child)
			return 1;
	}
	return 0;
}
