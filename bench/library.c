/*
 * Times libtacho as its users link it. Prints nanoseconds for a bare read(), for a read through the
 * library and for PAPI_read (0 if PAPI cannot count here), then millions of samples decoded a
 * second.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <tacho/tacho.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"

enum {
	TURNS = 201,
	READS_A_TURN = 2000,
	RING_PAGES = 256,
	FAULTS_A_TURN = 8000
};

struct readers {
	int fd;
	struct tacho_counters *counters;
	int (*papi_read)(int, long long *);
	int papi_set;
};

static void check(struct tacho_error *error)
{
	if (error) {
		fprintf(stderr, "%s\n", tacho_error_message(error));
		exit(EXIT_FAILURE);
	}
}

/* Loaded by name, so that the benchmarks build without it. */
static void start_papi(struct readers *readers)
{
	enum {
		NO_SET = -1
	};
	void *papi = dlopen("libpapi.so", RTLD_NOW);
	int (*init)(int) = papi ? dlsym(papi, "PAPI_library_init") : NULL;
	int version = 0;

	readers->papi_set = NO_SET;
	/* It wants to be told its own major and minor version. */
	for (int major = 5; init && major < 10; major++)
		for (int minor = 0; minor < 10 && !version; minor++)
			version = init(major << 24 | minor << 16) > 0;
	if (!version)
		return;
	int (*create)(int *) = dlsym(papi, "PAPI_create_eventset");
	int (*add)(int, const char *) = dlsym(papi, "PAPI_add_named_event");
	int (*start)(int) = dlsym(papi, "PAPI_start");

	if (!create(&readers->papi_set) && !add(readers->papi_set, "perf::PAGE-FAULTS") &&
	    !start(readers->papi_set))
		readers->papi_read = dlsym(papi, "PAPI_read");
}

static double time_reads(const struct readers *readers, int which)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	struct tacho_count count;
	long long value;
	bool failed = false;

	for (int i = 0; which == 0 && i < READS_A_TURN; i++)
		failed |= read(readers->fd, &value, sizeof(value)) != sizeof(value);
	for (int i = 0; which == 1 && i < READS_A_TURN; i++)
		failed |= tacho_counters_read(readers->counters, &count, 1) != NULL;
	for (int i = 0; which == 2 && readers->papi_read && i < READS_A_TURN; i++)
		failed |= readers->papi_read(readers->papi_set, &value) != 0;
	if (failed)
		abort();
	return (double)(clock_ns(CLOCK_MONOTONIC) - start) / READS_A_TURN;
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static double median(double *numbers)
{
	qsort(numbers, TURNS, sizeof(*numbers), compare_numbers);
	return numbers[TURNS / 2];
}

static void print_read_times(const struct tacho_events *events)
{
	struct readers readers = { .fd = (int)syscall(SYS_perf_event_open,
						      tacho_events_attr(events, 0), 0, -1, -1, 0) };
	double times[3][TURNS];

	check(tacho_counters_open(events, NULL, NULL, &readers.counters));
	check(tacho_counters_enable(readers.counters));
	start_papi(&readers);
	for (int turn = 0; turn < TURNS; turn++)
		for (int which = 0; which < 3; which++)
			times[which][turn] = time_reads(&readers, which);
	printf("%.1f %.1f %.1f ", median(times[0]), median(times[1]),
	       readers.papi_read ? median(times[2]) : 0);
	tacho_counters_close(readers.counters);
	close(readers.fd);
}

/* Real samples with callchains, from a real ring. Only the draining is timed. */
static void print_decoding_rate(const struct tacho_events *events)
{
	struct tacho_sampler_options options = { .size = sizeof(options),
						 .period = 1,
						 .fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU |
							   PERF_SAMPLE_CALLCHAIN,
						 .ring_pages = RING_PAGES };
	size_t page = (size_t)getpagesize(), size = FAULTS_A_TURN * page;
	char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const struct tacho_record *record;
	struct tacho_sampler *sampler;
	double rates[TURNS];

	madvise(pages, size, MADV_NOHUGEPAGE);
	check(tacho_sampler_open(events, NULL, &options, &sampler));
	check(tacho_sampler_enable(sampler));
	for (int turn = 0; turn < TURNS; turn++) {
		for (size_t at = 0; at < size; at += page)
			pages[at] = 1;
		madvise(pages, size, MADV_DONTNEED);
		uint64_t start = clock_ns(CLOCK_MONOTONIC), samples = 0;

		for (check(tacho_sampler_next(sampler, &record)); record;
		     check(tacho_sampler_next(sampler, &record)))
			samples += record->type == PERF_RECORD_SAMPLE &&
				   record->sample.callchain_length;
		rates[turn] = 1e3 * (double)samples / (double)(clock_ns(CLOCK_MONOTONIC) - start);
	}
	printf("%.1f\n", median(rates));
	tacho_sampler_close(sampler);
}

int main(void)
{
	struct tacho_events *events;

	check(tacho_events_parse("page-faults:u", &events));
	print_read_times(events);
	print_decoding_rate(events);
	tacho_events_free(events);
	return EXIT_SUCCESS;
}
