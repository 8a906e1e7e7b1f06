/*
 * Preloaded, it makes allocations and system calls fail in this process, but not in its children.
 * A site is a function's name and the program's innermost return addresses, as "open:1a2b,3c4d".
 *
 * FAULT_LOG   gets a line for each new site, for the fault, and for what is left at the exit
 * FAULT_SITE  fails the first time that it is reached
 * FAULT_LASTS if set, so does every later call of that function, from anywhere
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SITE_DEPTH = 4,
	SITE_SIZE = 80,
	MOST_SITES = 1 << 13,
	MOST_BLOCKS = 1 << 15,
	LOG_FD = 200
};

static const char *chosen;
static bool is_on, lasts;
static uintptr_t program_start, program_end, spared_start, spared_end;
static const char *_Atomic failed_function;
static __thread bool is_inside __attribute__((tls_model("initial-exec")));

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char sites[MOST_SITES][SITE_SIZE];
static size_t site_count, block_count;
static struct block {
	void *address;
	const char *site;
} blocks[MOST_BLOCKS];

static void log_line(const char *kind, const char *text)
{
	char line[2 * SITE_SIZE];

	if (write(LOG_FD, line, snprintf(line, sizeof(line), "%s %s\n", kind, text)) < 0)
		abort();
}

static const char *intern(const char *site)
{
	size_t at = 0;

	pthread_mutex_lock(&lock);
	while (at < site_count && strcmp(sites[at], site) != 0)
		at++;
	if (at == MOST_SITES)
		abort();
	if (at == site_count) {
		strcpy(sites[site_count++], site);
		log_line("site", site);
	}
	pthread_mutex_unlock(&lock);
	return sites[at];
}

/* NULL if the call is not the program's. */
static const char *site_of(const char *function)
{
	void *frames[24];
	char site[SITE_SIZE];
	int length = sprintf(site, "%s", function), depth = 0;

	for (int i = 0, count = backtrace(frames, 24); i < count && depth < SITE_DEPTH; i++)
		if ((uintptr_t)frames[i] >= program_start && (uintptr_t)frames[i] < program_end)
			length += sprintf(site + length, "%c%lx", depth++ ? ',' : ':',
					  (uintptr_t)frames[i] - 1 - program_start);
	return depth ? intern(site) : NULL;
}

static bool fails(const char *function, int errnum, const char **site)
{
	if (!is_on || is_inside)
		return false;
	int before = errno;
	const char *earlier = NULL;

	is_inside = true;
	*site = site_of(function);
	bool is_first = *site && chosen && strcmp(*site, chosen) == 0 &&
			atomic_compare_exchange_strong(&failed_function, &earlier, function);

	if (is_first)
		log_line("failed", *site);
	is_inside = false;
	earlier = failed_function;
	bool result = is_first || (lasts && earlier && strcmp(earlier, function) == 0);

	errno = result ? errnum : before;
	return result;
}

/* libdw ends the process, at times by an assertion, and offers no way to prevent that. */
static bool allocation_fails(void *caller, const char **site)
{
	return ((uintptr_t)caller < spared_start || (uintptr_t)caller >= spared_end) &&
	       fails("alloc", ENOMEM, site);
}

static void *remember(void *address, const char *site)
{
	if (!address || !site)
		return address;
	pthread_mutex_lock(&lock);
	if (block_count == MOST_BLOCKS)
		abort();
	blocks[block_count++] = (struct block){ address, site };
	pthread_mutex_unlock(&lock);
	return address;
}

static void forget(void *address)
{
	if (!address || !is_on || is_inside)
		return;
	pthread_mutex_lock(&lock);
	for (size_t at = block_count; at--;) {
		if (blocks[at].address == address) {
			blocks[at] = blocks[--block_count];
			break;
		}
	}
	pthread_mutex_unlock(&lock);
}

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void __libc_free(void *), __libc_freeres(void);

void *malloc(size_t size)
{
	const char *site = NULL;

	return allocation_fails(__builtin_return_address(0), &site)
		       ? NULL
		       : remember(__libc_malloc(size), site);
}

void *calloc(size_t count, size_t size)
{
	const char *site = NULL;

	return allocation_fails(__builtin_return_address(0), &site)
		       ? NULL
		       : remember(__libc_calloc(count, size), site);
}

void *realloc(void *old, size_t size)
{
	const char *site = NULL;

	if (allocation_fails(__builtin_return_address(0), &site))
		return NULL;
	forget(old);
	return remember(__libc_realloc(old, size), site);
}

void free(void *address)
{
	forget(address);
	__libc_free(address);
}

/* Every argument and result of these fits a register, so one signature serves for all. */
#define WRAP(name, errnum, failure)                                                         \
	long wrap_##name(long, long, long, long, long, long, long) __asm__(#name);          \
	long wrap_##name(long a, long b, long c, long d, long e, long f, long g)            \
	{                                                                                   \
		static __typeof__(wrap_##name) *_Atomic real;                               \
		const char *site;                                                           \
                                                                                            \
		if (!real)                                                                  \
			real = dlsym(RTLD_NEXT, #name);                                     \
		return fails(#name, errnum, &site) ? (failure) : real(a, b, c, d, e, f, g); \
	}
#define CALL(name, errnum) WRAP(name, errnum, -1)

CALL(access, EIO)
CALL(epoll_create1, EMFILE)
CALL(epoll_ctl, ENOMEM)
CALL(eventfd, EMFILE)
CALL(faccessat, EIO)
CALL(fallocate, ENOSPC)
CALL(fchmod, EIO)
CALL(fcntl, EMFILE)
CALL(flock, ENOLCK)
CALL(fork, EAGAIN)
CALL(fstat, EIO)
CALL(fstatat, EIO)
CALL(fstatfs, EIO)
CALL(fstatvfs, EIO)
CALL(ftruncate, EIO)
CALL(futimens, EIO)
CALL(getrandom, ENOSYS)
CALL(ioctl, EIO)
CALL(linkat, ENOSPC)
CALL(lseek, EIO)
CALL(lstat, EIO)
CALL(madvise, ENOMEM)
CALL(memfd_create, EMFILE)
CALL(mkdirat, ENOSPC)
CALL(mmap, ENOMEM)
CALL(open, EMFILE)
CALL(openat, EMFILE)
CALL(pipe2, EMFILE)
CALL(poll, ENOMEM)
CALL(ppoll, ENOMEM)
CALL(prctl, EPERM)
CALL(pread, EIO)
CALL(process_vm_readv, EPERM)
CALL(pwrite, ENOSPC)
CALL(read, EIO)
CALL(readlink, EIO)
CALL(readlinkat, EIO)
CALL(recv, ENOMEM)
CALL(rename, EIO)
CALL(renameat, EIO)
CALL(renameat2, EIO)
CALL(scandir, EMFILE)
CALL(scandirat, EMFILE)
CALL(sched_getaffinity, EPERM)
CALL(send, ENOMEM)
CALL(sendfile, ENOSPC)
CALL(setrlimit, EPERM)
CALL(signalfd, EMFILE)
CALL(socket, EMFILE)
CALL(socketpair, EMFILE)
CALL(stat, EIO)
CALL(statx, EIO)
CALL(syscall, ENOMEM)
CALL(unlink, EIO)
CALL(unlinkat, EIO)
CALL(write, ENOSPC)
WRAP(fopen, EMFILE, 0)
WRAP(opendir, EMFILE, 0)
WRAP(realpath, EIO, 0)
WRAP(posix_spawn, EAGAIN, EAGAIN)
WRAP(pthread_create, EAGAIN, EAGAIN)
WRAP(pthread_setaffinity_np, EPERM, EPERM)
WRAP(pthread_setschedparam, EPERM, EPERM)

static int note_object(struct dl_phdr_info *info, size_t size, void *unused)
{
	uintptr_t end = 0;

	(void)size, (void)unused;
	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_LOAD)
			end = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr +
			      info->dlpi_phdr[i].p_memsz;
	if (!program_end) {
		program_start = info->dlpi_addr;
		program_end = end;
	} else if (strstr(info->dlpi_name, "/libdw")) {
		spared_start = info->dlpi_addr;
		spared_end = end;
	}
	return 0;
}

static void turn_off(void)
{
	is_on = false;
}

__attribute__((constructor)) static void start(void)
{
	int fd = open(getenv("FAULT_LOG") ?: "/dev/null", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	void *frame;

	if (dup3(fd, LOG_FD, O_CLOEXEC) < 0)
		abort();
	close(fd);
	chosen = getenv("FAULT_SITE");
	lasts = getenv("FAULT_LASTS");
	unsetenv("LD_PRELOAD");
	dl_iterate_phdr(note_object, NULL);
	/* Its first call loads a library. */
	backtrace(&frame, 1);
	pthread_atfork(NULL, NULL, turn_off);
	is_on = true;
}

__attribute__((destructor)) static void finish(void)
{
	if (!is_on)
		return;
	/* The C library's own caches are no leaks. */
	__libc_freeres();
	is_on = false;
	for (size_t at = 0; at < block_count; at++)
		log_line("left", blocks[at].site);
	for (int fd = STDERR_FILENO + 1; fd < LOG_FD; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			log_line("left", "descriptor");
	if (waitpid(-1, NULL, WNOHANG) >= 0)
		log_line("left", "child");
}
