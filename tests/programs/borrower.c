/*
 * Uses the broker as the agent does: each of its threads borrows an event, and does 50 steps.
 * Prints the samples, the signals, the samples with a kernel address, and those with a callchain.
 * A refusal ends it with 2, after printing its errno, message and remedy.
 *
 * usage: borrower [-gikns] [-j THREADS] [-r ROUNDS] SOCKET EVENT|watched|symbols
 *   -g  kernel stacks      -i  interrupted by a timer      -k  keeps every ring
 *   -n  by name alone      -s  by SIGTRAP
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/text.h"
#include "event/broker_client.h"
#include "event/sampling.h"
#include "event/signalled.h"
#include "system/listing.h"

enum {
	STEPS = 50,
	MOST_THREADS = 512
};

static const char *socket_path;
static struct tacho_events events;
static bool keeps_rings;
static pthread_barrier_t all_started;
static volatile long watched;
static atomic_long samples, signals, in_kernel, with_callchain;

static void must(struct tacho_error *error)
{
	if (!error)
		return;
	dprintf(STDERR_FILENO, "%s: %s\n%s\n", strerrorname_np(tacho_error_errno(error)),
		tacho_error_message(error), tacho_error_remedy(error) ?: "");
	_exit(2);
}

static void check(bool holds, const char *what)
{
	must(holds ? NULL : error_os(errno, "borrower: %s", what));
}

static void on_signal(int number)
{
	signals += number != SIGALRM;
}

__attribute__((noinline)) static void borrower_step(char *page)
{
	*(volatile char *)page = 1;
	watched = getsid(0);
}

static void count_samples(const struct perf_event_mmap_page *ring)
{
	const char *data = (const char *)ring + ring->data_offset;
	const struct perf_event_header *record;

	for (uint64_t at = 0; at < ring->data_head; at += record->size) {
		record = (const void *)(data + at);
		const int64_t *words = (const void *)(record + 1);

		if (record->type != PERF_RECORD_SAMPLE)
			continue;
		samples++;
		in_kernel += words[0] < 0;
		with_callchain += record->size > 32 && words[2] > 1;
	}
}

static void *borrow(void *unused)
{
	const struct event *event = events.items;
	size_t page = (size_t)getpagesize();
	char *pages = mmap(NULL, STEPS * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	struct perf_event_mmap_page *ring;
	sigset_t alarm;
	int fd;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
	pthread_barrier_wait(&all_started);
	must(broker_open_event(socket_path, event, gettid(), -1, &fd, &ring));
	check(fcntl(fd, F_GETFD) == FD_CLOEXEC, "close-on-exec");
	check(event->attr.sigtrap ||
		      !(fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, gettid() }) ||
			fcntl(fd, F_SETSIG, SIGPROF) || fcntl(fd, F_SETFL, O_ASYNC)),
	      "O_ASYNC");
	check(!ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) && !close(fd), "enable");
	for (size_t i = 0; i < STEPS; i++)
		borrower_step(pages + i * page);
	count_samples(ring);
	if (!keeps_rings)
		munmap(ring, page + signalled_ring_size(&event->attr));
	munmap(pages, STEPS * page);
	return unused;
}

static size_t count_descriptors(void)
{
	scoped_names names = { 0 };

	check(listing_read(&names, "/proc/self/fd"), "list");
	return names.count;
}

static void run_threads(long count, long rounds)
{
	pthread_t threads[MOST_THREADS];
	size_t descriptors = count_descriptors();
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm, NULL);
	pthread_barrier_init(&all_started, NULL, count);
	while (rounds--) {
		for (long i = 0; i < count; i++)
			check(!pthread_create(&threads[i], NULL, borrow, NULL), "thread");
		for (long i = 0; i < count; i++)
			pthread_join(threads[i], NULL);
	}
	check(count_descriptors() == descriptors, "a descriptor was left behind");
}

static void choose_event(const char *name, bool by_name)
{
	char breakpoint[64];

	if (starts_with(name, "watched")) {
		snprintf(breakpoint, sizeof(breakpoint), "mem:%p/8:w%s", (void *)&watched,
			 name + strlen("watched"));
		name = breakpoint;
	}
	if (by_name)
		events_append(&events, name)->attr =
			(struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
						  .exclude_kernel = 1 };
	else
		must(events_parse(&events, "", name));
	sampling_prepare(events.items, 0, 1, 0);
}

static int print_symbols(void)
{
	int fd;

	must(broker_open_kernel_symbols(socket_path, &fd));
	while (sendfile(STDOUT_FILENO, fd, NULL, MIB) > 0)
		continue;
	return 0;
}

int main(int argc, char **argv)
{
	bool has[128] = { 0 };
	long threads = 1, rounds = 1;

	for (int letter; (letter = getopt(argc, argv, "giknsj:r:")) > 0; has[letter] = true)
		if (letter == 'j' || letter == 'r')
			*(letter == 'j' ? &threads : &rounds) = strtol(optarg, NULL, 10);
	check(argc == optind + 2 && threads <= MOST_THREADS, "usage");
	socket_path = argv[optind];
	keeps_rings = has['k'];
	if (same_string(argv[optind + 1], "symbols"))
		return print_symbols();
	choose_event(argv[optind + 1], has['n']);
	signalled_prepare(&events.items->attr, has['g'], has['s']);

	struct sigaction action = { .sa_handler = on_signal };

	sigaction(has['s'] ? SIGTRAP : SIGPROF, &action, NULL);
	sigaction(SIGALRM, &action, NULL);
	if (has['i'])
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
	run_threads(threads, rounds);
	printf("%ld %ld %ld %ld\n", samples, signals, in_kernel, with_callchain);
	return 0;
}
