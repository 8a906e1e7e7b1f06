/*
 * Plays a JIT compiler with a loop at every 0x100 bytes from address 0x10000000. It adds its pid to
 * the file "pids", and then takes the steps that it is given. Addresses are hexadecimal.
 *
 *   run ADDRESS MS      runs the loop there
 *   map TEXT            appends to its perf map
 *   tell TEXT           the same, and waits until somebody reads the map
 *   retell TEXT         the same, but it empties the map first
 *   sh COMMAND          with $MAP set to the path of that map
 *   load ADDRESS NAME   these two add a record to its jitdump, which it gives to $DUMP_OWNER
 *   move FROM TO
 *   fork                the child takes the remaining steps
 *   leave               the same, but the parent exits at once
 *   split N             the child takes the next N words once the parent has taken the rest
 *   memory KIND         replaces the memory: memfd, shm, tmpfile, file, private, zero or sysv
 *   change              puts other instructions into the loops
 *   wait                prints a line, and waits for one
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

enum {
	BASE = 0x10000000,
	SIZE = 0x1000,
	SLOT = 0x100,
	OFFSET = 0x10000
};

/* Counts its argument down, in a loop of no-ops that nearly fills its slot. */
static void emit_loop(char *at, int variant)
{
#ifdef __x86_64__
	static const uint8_t nops[][2] = { { 0x66, 0x90 }, { 0xf8, 0xf9 } },
			     end[] = { 0xff, 0xcf, 0x0f, 0x85, 0x18, 0xff, 0xff, 0xff, 0xc3 };
#else
	static const uint32_t nops[][1] = { { 0xd503201f }, { 0xaa0103e1 } },
			      end[] = { 0x71000400, 0x54fff8e1, 0xd65f03c0 };
#endif
	for (size_t i = 0; i < 0xe0; i += sizeof(*nops))
		memcpy(at + i, nops[variant], sizeof(*nops));
	memcpy(at + 0xe0, end, sizeof(end));
	__builtin___clear_cache(at, at + SLOT);
}

static void emit_loops(int variant)
{
	for (int at = 0; at < SIZE; at += SLOT)
		emit_loop((char *)BASE + at, variant);
}

/* At an offset, as a compiler that carves up one large file has it. */
static void generate(int fd, int flags)
{
	if ((fd >= 0 && ftruncate(fd, OFFSET + SIZE)) ||
	    mmap((void *)BASE, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_FIXED | flags, fd,
		 fd < 0 ? 0 : OFFSET) == MAP_FAILED)
		exit(2);
	emit_loops(0);
}

static int open_memory(const char *kind)
{
	char name[32];

	if (strcmp(kind, "memfd") == 0)
		return memfd_create("code", 0);
	if (strcmp(kind, "tmpfile") == 0)
		return open(".", O_RDWR | O_TMPFILE, 0600);
	if (strcmp(kind, "shm") != 0)
		return open("code", O_RDWR | O_CREAT, 0600);
	sprintf(name, "/jit-code-%d", getpid());
	int fd = shm_open(name, O_RDWR | O_CREAT, 0600);

	shm_unlink(name);
	return fd;
}

static void replace_memory(const char *kind)
{
	if (strcmp(kind, "zero") == 0) {
		generate(-1, MAP_SHARED | MAP_ANONYMOUS);
	} else if (strcmp(kind, "sysv") == 0) {
		int id = shmget(IPC_PRIVATE, SIZE, 0700);

		shmat(id, (void *)BASE, SHM_REMAP | SHM_EXEC);
		if (shmctl(id, IPC_RMID, NULL))
			exit(2);
		emit_loops(0);
	} else {
		int fd = open_memory(kind);

		generate(fd, strcmp(kind, "private") == 0 ? MAP_PRIVATE : MAP_SHARED);
		close(fd);
	}
}

static void append(const char *path, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);

	if (write(fd, bytes, size) != (ssize_t)size)
		exit(3);
	close(fd);
}

static void tell(const char *text, int empties)
{
	static int reads;
	const char *path = getenv("MAP") ?: "";
	char events[4096];

	append(path, "", 0);
	reads = reads ?: inotify_init1(IN_NONBLOCK);
	if (inotify_add_watch(reads, path, IN_ACCESS) < 0 || (empties && truncate(path, 0)))
		exit(6);
	while (read(reads, events, sizeof(events)) > 0)
		;
	append(path, text, strlen(text));
	poll(&(struct pollfd){ reads, POLLIN, 0 }, 1, -1);
}

static void introduce_self(void)
{
	char text[32];

	append("pids", text, (size_t)sprintf(text, "%d\n", getpid()));
	sprintf(text, "/tmp/perf-%d.map", getpid());
	setenv("MAP", text, 1);
}

static void add_to_dump(uint32_t kind, uint64_t first, uint64_t second, const char *name)
{
	uint32_t pid = (uint32_t)getpid(),
		 header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, pid };
	struct timespec now;
	char path[32];

	sprintf(path, "jit-%u.dump", pid);
	if (access(path, F_OK)) {
		append(path, header, sizeof(header));
		const char *owner = getenv("DUMP_OWNER");

		if (owner && chown(path, atoi(owner), -1))
			exit(4);
		if (mmap(NULL, SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(path, O_RDONLY), 0) ==
		    MAP_FAILED)
			exit(4);
	}
	clock_gettime(CLOCK_MONOTONIC, &now);
	struct {
		uint32_t kind, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t numbers[4];
		char name[SLOT * 2];
	} record = { kind,
		     sizeof(record),
		     now.tv_sec * 1000000000UL + now.tv_nsec,
		     pid,
		     pid,
		     { first, first, second, SLOT },
		     "" };

	snprintf(record.name, SLOT, "%s", name);
	append(path, &record, sizeof(record));
}

static uint64_t hex(const char *text)
{
	return strtoull(text, NULL, 16);
}

static void go_on_in_child(int waits)
{
	int status = 0;

	if (fork())
		exit(waits && (wait(&status) < 0 || status));
	introduce_self();
}

/* Gives the number of words to pass over. */
static int split(char **step)
{
	int words = atoi(step[1]), ends[2];
	char byte;

	if (pipe(ends))
		exit(5);
	if (fork())
		return 2 + words;
	close(ends[1]);
	if (read(ends[0], &byte, 1))
		exit(5);
	introduce_self();
	step[2 + words] = NULL;
	return 2;
}

static void wait_for_line(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	getchar();
}

/* Gives the number of words that it took. */
static int take_step(char **step)
{
	if (strcmp(*step, "run") == 0) {
		REPEAT_FOR(atoi(step[2]), ((void (*)(int))hex(step[1]))(20000));
		return 3;
	}
	if (strcmp(*step, "load") == 0) {
		add_to_dump(0, hex(step[1]), SLOT, step[2]);
		return 3;
	}
	if (strcmp(*step, "move") == 0) {
		add_to_dump(1, hex(step[1]), hex(step[2]), "");
		return 3;
	}
	if (strcmp(*step, "map") == 0) {
		append(getenv("MAP") ?: "", step[1], strlen(step[1]));
		return 2;
	}
	if (strcmp(*step, "tell") == 0 || strcmp(*step, "retell") == 0) {
		tell(step[1], **step == 'r');
		return 2;
	}
	if (strcmp(*step, "memory") == 0) {
		replace_memory(step[1]);
		return 2;
	}
	if (strcmp(*step, "split") == 0)
		return split(step);
	if (strcmp(*step, "fork") == 0 || strcmp(*step, "leave") == 0)
		go_on_in_child(**step == 'f');
	else if (strcmp(*step, "change") == 0)
		emit_loops(1);
	else if (strcmp(*step, "wait") == 0)
		wait_for_line();
	else if (strcmp(*step, "sh") == 0 && system(step[1]) == 0)
		return 2;
	else
		exit(1);
	return 1;
}

int main(int argc, char **argv)
{
	introduce_self();
	generate(-1, MAP_PRIVATE | MAP_ANONYMOUS);
	for (int i = 1; i < argc && argv[i];)
		i += take_step(argv + i);
	return 0;
}
