/*
 * Starts a program in each way that the C library has, and exits 0 only if each run did.
 * usage: launcher [threads | chroot DIRECTORY | user ID | clear] PROGRAM ARGUMENT
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "harm.h"

enum {
	WAYS_TO_EXEC = 9
};

static void exec_in_way(int way, char **words)
{
	int fd = open(*words, O_RDONLY);

	if (way == 0)
		execve(*words, words, environ);
	else if (way == 1)
		execv(*words, words);
	else if (way == 2)
		execvp(*words, words);
	else if (way == 3)
		execl(*words, *words, words[1], NULL);
	else if (way == 4)
		execle(*words, *words, words[1], NULL, environ);
	else if (way == 5)
		execlp(*words, *words, words[1], NULL);
	else if (way == 6)
		fexecve(fd, words, environ);
	else if (way == 7)
		execveat(AT_FDCWD, *words, words, environ, 0);
	else
		syscall(SYS_execve, *words, words, environ);
	_exit(127);
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void through_shell(char **words)
{
	char *command;

	CHECK(asprintf(&command, "'%s' %s", words[0], words[1]) > 0);
	CHECK(system(command) == 0);	   // NOLINT(cert-env33-c): that is what is tested
	FILE *input = popen(command, "w"); // NOLINT(cert-env33-c)

	CHECK(input && pclose(input) == 0);
	free(command);
}

int main(int argc, char **argv)
{
	char **words = argv + argc - 2;
	siginfo_t ended;
	pid_t child;

	if (strcmp(argv[1], "threads") == 0)
		join(start(do_nothing));
	CHECK(strcmp(argv[1], "chroot") != 0 || (chroot(argv[2]) == 0 && chdir("/") == 0));
	CHECK(strcmp(argv[1], "user") != 0 || setuid((uid_t)strtol(argv[2], NULL, 10)) == 0);
	CHECK(strcmp(argv[1], "clear") != 0 || (clearenv() == 0 && putenv("A=b") == 0));
	for (int way = 0; way < WAYS_TO_EXEC; way++) {
		if (!(child = fork()))
			exec_in_way(way, words);
		CHECK(status_of(child) == 0);
	}
	if (!(child = vfork())) {
		execv(*words, words);
		_exit(127);
	}
	CHECK(waitid(P_ALL, 0, &ended, WEXITED) == 0 && ended.si_pid == child && !ended.si_status);
	CHECK(posix_spawn(&child, *words, NULL, NULL, words, environ) == 0 &&
	      status_of(child) == 0);
	CHECK(posix_spawnp(&child, *words, NULL, NULL, words, environ) == 0 &&
	      status_of(child) == 0);
	through_shell(words);
	return 0;
}
