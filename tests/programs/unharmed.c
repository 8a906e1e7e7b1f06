/*
 * Does things that a profiler inside the process could disturb, and exits 0 only if it did not.
 * Most modes use the CPU in spin(), under a function of the mode's name.
 * usage: unharmed MODE [ARGUMENT]     the table at the end says which take one
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "harm.h"

enum {
	SPIN = 150, /* ms: 15 ticks of the slowest kernel */
	PAGE = 4096,
};

static const int sampling_signals[] = { SIGURG, SIGTRAP };
static char **words;
static const char *argument;
static volatile sig_atomic_t handled;

FRAME static void spin(long milliseconds)
{
	burn(milliseconds);
}

static long amount(void)
{
	return strtol(argument, NULL, 10);
}

static sigset_t block_all(void)
{
	sigset_t all;

	sigfillset(&all);
	CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
	return all;
}

static int is_blocked(int number)
{
	sigset_t mask;

	return pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, number);
}

static void count_signal(__attribute__((unused)) int number)
{
	handled++;
}

FRAME static void *worker(void *unused)
{
	spin(SPIN);
	return unused;
}

static void use_libraries(void)
{
	void *frames[32], *library = dlopen(argument, RTLD_NOW);
	void *volatile memory = malloc((size_t)rand() % 300000);

	CHECK(library && backtrace(frames, 32) > 1);
	long (*run)(void) = (long (*)(void))dlsym(library, "run");

	CHECK(!run || run() > 0);
	free(memory);
	CHECK(dlclose(library) == 0);
}

FRAME static void *keep_busy(void *unused)
{
	REPEAT_FOR(SPIN / 2, use_libraries());
	return unused;
}

MODE busy(void)
{
	pthread_t threads[] = { start(keep_busy), start(keep_busy), start(keep_busy) };

	keep_busy(NULL);
	for (int i = 0; i < 3; i++)
		join(threads[i]);
}

static void wait_briefly(int epoll)
{
	struct timespec moment = { 0, 1000 };

	count_down();
	CHECK(poll(NULL, 0, rand() % 16 == 0) == 0);
	CHECK(epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, rand() % 16 == 0) == 0);
	for (int i = 0; i < 4; i++)
		CHECK(nanosleep(&moment, NULL) == 0);
}

MODE waits(void)
{
	pthread_t other = start(worker);
	int epoll = epoll_create1(0);

	REPEAT_FOR(SPIN / 2, wait_briefly(epoll));
	join(other);
}

MODE big_fork(void)
{
	size_t size = (size_t)amount() << 20;

	CHECK(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		   -1, 0) != MAP_FAILED);
	pid_t child = fork();

	if (!child) {
		spin(SPIN);
		_exit(0);
	}
	CHECK(status_of(child) == 0);
}

static void exec_again(int by_system_call)
{
	char left[24];

	if (!amount()) {
		spin(SPIN);
		return;
	}
	snprintf(left, sizeof(left), "%ld", amount() - 1);
	char *next[] = { words[0], words[1], left, NULL };

	CHECK(!is_blocked(SIGURG) && !is_blocked(SIGTRAP));
	CHECK(execv("/", next) < 0 && errno == EACCES);
	CHECK((by_system_call ? syscall(SYS_execve, *next, next, environ) : execv(*next, next)) ==
	      0);
}

MODE execs(void)
{
	exec_again(0);
}

MODE bare_execs(void)
{
	exec_again(1);
}

FRAME static void *blocked_worker(void *unused)
{
	spin(SPIN);
	CHECK(is_blocked(SIGURG) && is_blocked(SIGTRAP));
	return unused;
}

MODE blocked(void)
{
	block_all();
	join(start(blocked_worker));
}

MODE own_handler(void)
{
	for (int i = 0; i < 2; i++) {
		CHECK(signal(sampling_signals[i], count_signal) == SIG_DFL);
		spin(SPIN / 2);
		CHECK(handled == i && raise(sampling_signals[i]) == 0 && handled == i + 1);
		CHECK(signal(sampling_signals[i], SIG_DFL) == count_signal);
	}
	spin(SPIN / 5);
}

/* A signal of its own stays pending while it is blocked, and comes however the mask is lifted. */
MODE own_pending(void)
{
	static sigjmp_buf unblocked;
	sigset_t none;

	sigemptyset(&none);
	signal(SIGURG, count_signal);
	block_all();
	CHECK(raise(SIGURG) == 0 && handled == 0);
	CHECK(sigsuspend(&none) < 0 && handled == 1);
	CHECK(sigprocmask(SIG_SETMASK, &none, NULL) == 0);
	if (!sigsetjmp(unblocked, 1)) {
		block_all();
		siglongjmp(unblocked, 1);
	}
	CHECK(!is_blocked(SIGURG) && raise(SIGURG) == 0 && handled == 2);
	if (!vfork()) {
		block_all();
		_exit(0);
	}
	CHECK(!is_blocked(SIGURG));
	spin(SPIN);
}

/* It waits for any signal, and must get only its own. */
MODE awaits_signals(void)
{
	sigset_t all = block_all();
	struct signalfd_siginfo info;
	int number, fd = signalfd(-1, &all, 0);

	for (int way = 0; way < 3; way++) {
		pid_t child = fork();

		if (!child) {
			spin(SPIN / 5);
			_exit(0);
		}
		if (way == 0)
			CHECK(sigwait(&all, &number) == 0 && number == SIGCHLD);
		else if (way == 1)
			CHECK(TEMP_FAILURE_RETRY(sigwaitinfo(&all, NULL)) == SIGCHLD);
		else
			CHECK(read(fd, &info, sizeof(info)) > 0 && info.ssi_signo == SIGCHLD);
		CHECK(status_of(child) == 0);
	}
}

/* No hook sees this, so samples are missed. */
MODE bare_block(void)
{
	unsigned long all = ~0UL;

	CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof(all)) == 0);
	spin(2 * SPIN);
}

MODE closes(void)
{
	for (int fd = 3; fd < 1024; fd++)
		close(fd);
	CHECK(open("/dev/null", O_RDONLY) == 3);
	join(start(worker));
	spin(SPIN);
	CHECK(fcntl(3, F_GETFD) == 0 && open("/dev/null", O_RDONLY) == 4);
}

static size_t signal_frame_size(void)
{
	return getauxval(AT_MINSIGSTKSZ) ?: PAGE;
}

FRAME static void spin_in_handler(__attribute__((unused)) int number)
{
	spin(SPIN);
	handled++;
}

/* There is room for one signal's frame, and not for a second. */
MODE tiny_stack(void)
{
	size_t size = signal_frame_size() + 512;
	struct sigaction action = { .sa_handler = spin_in_handler, .sa_flags = SA_ONSTACK };

	spin(SPIN);
	CHECK(sigaltstack(&(stack_t){ .ss_sp = guarded(size), .ss_size = size }, NULL) == 0);
	CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0 && handled == 1);
}

MODE in_handler(void)
{
	struct sigaction action = { .sa_handler = spin_in_handler };

	sigfillset(&action.sa_mask);
	CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0 && handled == 1);
}

MODE headless(void)
{
	start(worker);
	pthread_exit(NULL);
}

FRAME static void *twin(void *unused)
{
	spin(amount());
	return unused;
}

MODE twins(void)
{
	pthread_t other = start(twin);

	spin(amount());
	join(other);
}

MODE killed(void)
{
	spin(SPIN);
	raise(SIGKILL);
}

FRAME static void touch(volatile char *page)
{
	*page = 1;
}

static void fault_for_ever(char *page)
{
	for (;;) {
		*(volatile char *)page = 1;
		madvise(page, 1, MADV_DONTNEED);
	}
}

/* They die at any point of a sample. After a line of input it takes 100 faults in touch(). */
MODE kills_children(void)
{
	char *page = guarded(PAGE);

	for (long i = 0; i < amount(); i++) {
		pid_t child = fork();

		if (!child)
			fault_for_ever(page);
		CHECK(child > 0);
		usleep(1000);
		kill(child, SIGKILL);
		status_of(child);
	}
	puts("killed");
	fflush(stdout);
	getchar();
	for (int i = 0; i < 100; i++) {
		touch(page);
		madvise(page, 1, MADV_DONTNEED);
	}
}

FRAME static void in_coroutine(void)
{
	spin(SPIN);
	handled++;
}

MODE coroutine(void)
{
	ucontext_t caller, callee;
	size_t size = signal_frame_size() + 2048;

	spin(1);
	CHECK(getcontext(&callee) == 0);
	callee.uc_stack = (stack_t){ .ss_sp = guarded(size), .ss_size = size };
	callee.uc_link = &caller;
	makecontext(&callee, in_coroutine, 0);
	CHECK(swapcontext(&caller, &callee) == 0 && handled == 1);
}

MODE smallest_stack(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	CHECK(pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN) == 0);
	CHECK(pthread_create(&thread, &attributes, worker, NULL) == 0);
	join(thread);
}

static int lines_with(const char *path, const char *text)
{
	FILE *file = fopen(path, "r");
	char line[PATH_MAX];
	int count = 0;

	while (file && fgets(line, sizeof(line), file))
		count += strstr(line, text) != NULL;
	if (file)
		fclose(file);
	return count;
}

static int events_and_timers(void)
{
	return lines_with("/proc/self/maps", "perf_event") + lines_with("/proc/self/timers", "ID:");
}

static void *return_soon(void *unused)
{
	count_down();
	return unused;
}

static void *exit_at_once(void *unused)
{
	pthread_exit(unused);
}

static void *await_cancel(void *unused)
{
	for (;;)
		pause();
	return unused;
}

MODE churn(void)
{
	int before = events_and_timers(), free_fd = dup(0);

	close(free_fd);
	for (long i = 0; i < amount(); i++) {
		pthread_t threads[] = { start(return_soon), start(exit_at_once),
					start(await_cancel) };

		CHECK(pthread_cancel(threads[2]) == 0);
		for (int j = 0; j < 3; j++)
			join(threads[j]);
	}
	CHECK(events_and_timers() == before && dup(0) == free_fd);
	join(start(worker));
}

/* Sleeps for twice as long as it then runs. */
FRAME static void doze(void)
{
	struct timespec left = { 0, 2000000L * SPIN };

	while (nanosleep(&left, &left))
		CHECK(errno == EINTR);
}

MODE sleeps(void)
{
	doze();
	spin(SPIN);
}

#define ROW(name, default_argument)           \
	{                                     \
#name, name, default_argument \
	}

static const struct {
	const char *name;
	void (*run)(void);
	const char *default_argument;
} modes[] = {
	ROW(busy, "libm.so.6"), /* the library to load, whose run() is called if it has one */
	ROW(big_fork, "1024"),	/* megabytes */
	ROW(twins, "500"),	/* milliseconds */
	ROW(execs, "200"),	/* rounds, as for the next three */
	ROW(bare_execs, "200"),	 ROW(churn, "200"),	  ROW(kills_children, "200"),
	ROW(waits, ""),		 ROW(blocked, ""),	  ROW(own_handler, ""),
	ROW(own_pending, ""),	 ROW(awaits_signals, ""), ROW(bare_block, ""),
	ROW(closes, ""),	 ROW(tiny_stack, ""),	  ROW(in_handler, ""),
	ROW(headless, ""),	 ROW(killed, ""),	  ROW(coroutine, ""),
	ROW(smallest_stack, ""), ROW(sleeps, ""),
};

int main(int argc, char **argv)
{
	words = argv;
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			argument = argc > 2 ? argv[2] : modes[i].default_argument;
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
