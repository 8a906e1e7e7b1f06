/*
 * Samples this thread's CPU time, and says in which of two phases it went.
 *
 *   cc sample_self.c $(pkg-config --cflags --libs tacho) && ./a.out
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tacho/tacho.h>
#include <time.h>

static void check(struct tacho_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", tacho_error_message(error));
	if (tacho_error_remedy(error))
		fprintf(stderr, "%s\n", tacho_error_remedy(error));
	exit(1);
}

static void spin(long milliseconds)
{
	for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static void print_samples(struct tacho_sampler *sampler, const char *phase)
{
	uint64_t samples = 0, nanoseconds = 0, last_ip = 0;
	const struct tacho_record *record;

	for (check(tacho_sampler_next(sampler, &record)); record;
	     check(tacho_sampler_next(sampler, &record))) {
		if (record->type != PERF_RECORD_SAMPLE)
			continue;
		samples++;
		nanoseconds += record->sample.period;
		last_ip = record->sample.ip;
	}
	printf("%s: %" PRIu64 " samples, %.0f ms, the last at %#" PRIx64 "\n", phase, samples,
	       (double)nanoseconds / 1e6, last_ip);
}

int main(void)
{
	struct tacho_sampler_options options = { .size = sizeof(options), .frequency = 1000 };
	struct tacho_sampler *sampler;
	struct tacho_events *events;

	check(tacho_events_parse("cpu-clock", &events));
	check(tacho_sampler_open(events, NULL, &options, &sampler));
	tacho_events_free(events);
	check(tacho_sampler_enable(sampler));

	spin(150);
	print_samples(sampler, "long phase");
	spin(50);
	print_samples(sampler, "short phase");

	printf("lost: %" PRIu64 "\n", tacho_sampler_lost(sampler));
	tacho_sampler_close(sampler);
	return 0;
}
