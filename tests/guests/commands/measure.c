/*
 * Measures while a shell command runs, and prints ["event", total, [[cpu, part], ...]] for each
 * event. Without -C or -G, the target is this process and its children.
 * usage: measure [-C CPUS] [-G CGROUP] [-f FILTER] [-s PERIOD [-r]] EVENTS COMMAND
 *   -s counts samples instead, and -r asks for their raw data
 */
#include <err.h>
#include <unistd.h>

#include "must.h"

enum {
	MOST_EVENTS = 16,
	MOST_CPUS = 8
};

struct tally {
	uint64_t total, by_cpu[MOST_CPUS];
	bool has_cpu[MOST_CPUS];
};

static struct tally tallies[MOST_EVENTS];

static void add_on_cpu(size_t event, uint32_t cpu, uint64_t value)
{
	if (cpu >= MOST_CPUS)
		return;
	tallies[event].has_cpu[cpu] = true;
	tallies[event].by_cpu[cpu] += value;
}

static void print_tallies(const struct tacho_events *events)
{
	for (size_t i = 0; i < tacho_events_count(events); i++) {
		printf("[\"%s\", %lu, [", tacho_events_name(events, i), tallies[i].total);
		for (int cpu = 0, printed = 0; cpu < MOST_CPUS; cpu++)
			if (tallies[i].has_cpu[cpu])
				printf("%s[%d, %lu]", printed++ ? ", " : "", cpu,
				       tallies[i].by_cpu[cpu]);
		puts("]]");
	}
}

static void run(const char *command)
{
	if (system(command))
		errx(1, "%s failed", command);
}

static void count(const struct tacho_events *events, const struct tacho_target *target,
		  const char *command)
{
	size_t length = tacho_events_count(events);
	struct tacho_counters *counters;
	struct tacho_count counts[MOST_EVENTS];

	must(tacho_counters_open(events, target, NULL, &counters));
	must(tacho_counters_enable(counters));
	run(command);
	must(tacho_counters_disable(counters));
	must(tacho_counters_read(counters, counts, length));
	for (size_t i = 0; i < length; i++)
		tallies[i].total = counts[i].value;
	for (size_t place = 0; place < tacho_counters_place_count(counters); place++) {
		must(tacho_counters_read_place(counters, place, counts, length));
		for (size_t i = 0; i < length; i++)
			add_on_cpu(i, tacho_counters_place(counters, place).cpu, counts[i].value);
	}
	print_tallies(tacho_counters_events(counters));
	tacho_counters_close(counters);
}

static void tally_sample(const struct tacho_sampler *sampler, const struct tacho_record *record)
{
	struct tacho_place place;
	size_t event;

	if (!tacho_sampler_origin(sampler, record->id, &event, &place) ||
	    (place.cpu >= 0 && (uint32_t)place.cpu != record->cpu))
		errx(1, "a sample on CPU %u has the wrong origin", record->cpu);
	tallies[event].total++;
	add_on_cpu(event, record->cpu, 1);
}

static void sample(const struct tacho_events *events, const struct tacho_target *target,
		   const struct tacho_sampler_options *options, const char *command)
{
	struct tacho_sampler *sampler;
	const struct tacho_record *record;

	must(tacho_sampler_open(events, target, options, &sampler));
	must(tacho_sampler_enable(sampler));
	run(command);
	must(tacho_sampler_disable(sampler));
	while (must(tacho_sampler_next(sampler, &record)), record)
		if (record->type == PERF_RECORD_SAMPLE)
			tally_sample(sampler, record);
	print_tallies(tacho_sampler_events(sampler));
	tacho_sampler_close(sampler);
}

int main(int argc, char **argv)
{
	struct tacho_target target = { .size = sizeof(target) };
	struct tacho_sampler_options options = { .size = sizeof(options),
						 .fields = PERF_SAMPLE_CPU };
	struct tacho_events *events;
	const char *filter = NULL;

	for (int flag; (flag = getopt(argc, argv, "C:G:f:s:r")) != -1;) {
		if (flag == 'C')
			target.cpus = optarg;
		else if (flag == 'G')
			target.cgroup = optarg;
		else if (flag == 'f')
			filter = optarg;
		else if (flag == 's')
			options.period = strtoull(optarg, NULL, 10);
		else if (flag == 'r')
			options.fields |= PERF_SAMPLE_RAW;
		else
			return 1;
	}
	if (argc - optind != 2)
		errx(1, "give the events and a command");
	if (!target.cpus && !target.cgroup)
		target.flags = TACHO_TARGET_INHERIT;
	must(tacho_events_parse(argv[optind], &events));
	if (tacho_events_count(events) > MOST_EVENTS)
		errx(1, "too many events");
	if (filter)
		must(tacho_events_set_filter(events, 0, filter));
	if (options.period)
		sample(events, &target, &options, argv[optind + 1]);
	else
		count(events, &target, argv[optind + 1]);
	tacho_events_free(events);
	return 0;
}
