/*
 * For each line "CPU COUNT" on stdin, moves to that CPU, calls getsid() so many times, and answers
 * with an empty line.
 * usage: caller NAME
 */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../../programs/burn.h"

FRAME static void call_on(int cpu, long count)
{
	cpu_set_t only = { 0 };

	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		err(1, "cannot move to CPU %d", cpu);
	while (count--)
		getsid(0);
}

int main(int argc, char **argv)
{
	if (argc != 2 || prctl(PR_SET_NAME, argv[1]))
		errx(2, "usage: caller NAME");
	for (char line[32], *count; fgets(line, sizeof(line), stdin);) {
		int cpu = (int)strtol(line, &count, 10);

		call_on(cpu, strtol(count, NULL, 10));
		puts("");
		fflush(stdout);
	}
	return 0;
}
