/*
 * Sets a seccomp filter, goes on with threads and children, and exits 0 only if it is unharmed.
 * usage: confined WAY ACTION LIST...
 *   WAY      prctl, seccomp, all (threads), refused, twice, inline or strict
 *   ACTION   kill, trap or fail
 *   LIST     a call to forbid, each in a child of its own; or `rest` for all that it does not need
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harm.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define CALL(name)                \
	{                         \
#name, SYS_##name \
	}

/* It has no need of these, even to start /bin/true. */
static const struct {
	const char *name;
	unsigned number;
} calls[] = { CALL(perf_event_open), CALL(timer_create), CALL(timer_settime), CALL(timer_delete),
	      CALL(process_vm_readv), CALL(gettid), CALL(getpid), CALL(getppid), CALL(rt_sigreturn),
	      CALL(prctl), CALL(sigaltstack), CALL(ioctl), CALL(fcntl), CALL(close_range),
	      CALL(kill), CALL(tgkill), CALL(getrusage), CALL(sched_getaffinity), CALL(fstatfs),
	      CALL(getuid), CALL(mount), CALL(ftruncate),
	      /* With these it starts no program. */
	      CALL(openat), CALL(read) };
static const unsigned needed[] = {
	SYS_write,   SYS_exit,	   SYS_exit_group,	SYS_clock_gettime,  SYS_futex,
	SYS_clone,   SYS_clone3,   SYS_wait4,		SYS_mmap,	    SYS_mprotect,
	SYS_madvise, SYS_rseq,	   SYS_set_robust_list, SYS_rt_sigprocmask, SYS_rt_sigaction,
	SYS_brk,     SYS_getrandom
};

static const char *way;
static unsigned action;
static volatile int is_confined;

FRAME static void spin(long milliseconds)
{
	burn(milliseconds);
}

static long set_inline(const struct sock_fprog *filter)
{
#if defined(__x86_64__)
	long result = SYS_seccomp;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(filter)
			 : "rcx", "r11", "memory");
	return result;
#else
	register long result __asm__("x0") = SECCOMP_SET_MODE_FILTER, flags __asm__("x1") = 0,
			     pointer __asm__("x2") = (long)filter,
			     number __asm__("x8") = SYS_seccomp;

	__asm__ volatile("svc 0" : "+r"(result) : "r"(flags), "r"(pointer), "r"(number) : "memory");
	return result;
#endif
}

static void confine(const unsigned *numbers, size_t count, unsigned if_listed, unsigned otherwise)
{
	struct sock_filter steps[2 * COUNT(needed) + 2] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0) };
	struct sock_fprog filter = { 1, steps };

	for (size_t i = 0; i < count; i++) {
		steps[filter.len++] =
			(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, numbers[i], 0, 1);
		steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, if_listed);
	}
	steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, otherwise);
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 && errno == EFAULT);
	if (strcmp(way, "refused") == 0)
		CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			      1 << 30 | SECCOMP_FILTER_FLAG_TSYNC, &filter) < 0 &&
		      errno == EINVAL);
	else if (strcmp(way, "inline") == 0)
		CHECK(set_inline(&filter) == 0);
	else if (strcmp(way, "prctl") == 0)
		CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
	else
		CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			      strcmp(way, "all") ? 0 : SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
}

FRAME static void *older(void *unused)
{
	while (!is_confined)
		count_down();
	spin(5);
	return unused;
}

FRAME static void *newer(void *unused)
{
	spin(5);
	return unused;
}

FRAME static void confined(long milliseconds, int starts_program)
{
	spin(milliseconds);
	join(start(newer));
	pid_t child = fork();

	if (!child && starts_program)
		execl("/bin/true", "true", NULL);
	if (!child)
		_exit(starts_program);
	CHECK(status_of(child) == 0);
}

static void live_without(const char *name, long milliseconds)
{
	pthread_t thread = start(older);
	size_t i = 0;

	while (i < COUNT(calls) && strcmp(name, calls[i].name) != 0)
		i++;
	if (i < COUNT(calls))
		confine(&calls[i].number, 1, action, SECCOMP_RET_ALLOW);
	if (i == COUNT(calls) || strcmp(way, "twice") == 0)
		confine(needed, COUNT(needed), SECCOMP_RET_ALLOW, action);
	is_confined = 1;
	confined(milliseconds, i < COUNT(calls) - 2 && strcmp(way, "twice") != 0);
	join(thread);
}

static void live_strictly(void)
{
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
	for (int i = 0; i < 500; i++)
		count_down();
	syscall(SYS_exit, 0);
}

int main(int argc, char **argv)
{
	CHECK(argc > 3 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	way = argv[1];
	action = *argv[2] == 'k'   ? SECCOMP_RET_KILL_PROCESS
		 : *argv[2] == 't' ? SECCOMP_RET_TRAP
				   : SECCOMP_RET_ERRNO | EPERM;
	if (strcmp(way, "strict") == 0)
		live_strictly();
	if (argc == 4)
		live_without(argv[3], 60);
	for (int i = 3; argc > 4 && i < argc; i++) {
		pid_t child = fork();

		if (!child) {
			live_without(argv[i], 5);
			exit(0);
		}
		if (status_of(child))
			return dprintf(STDERR_FILENO, "harmed without %s\n", argv[i]);
	}
	return 0;
}
