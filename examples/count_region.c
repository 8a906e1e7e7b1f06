/*
 * Counts what one region of code costs.
 *
 *   cc count_region.c $(pkg-config --cflags --libs tacho) && ./a.out [EVENTS]
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <tacho/tacho.h>
#include <unistd.h>

enum {
	PAGES = 1000,
	MOST_EVENTS = 64
};

static void check(struct tacho_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", tacho_error_message(error));
	if (tacho_error_remedy(error))
		fprintf(stderr, "%s\n", tacho_error_remedy(error));
	exit(1);
}

int main(int argc, char **argv)
{
	struct tacho_counters_options options = { sizeof(options),
						  TACHO_COUNTERS_SKIP_UNSUPPORTED };
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	volatile char *memory =
		mmap(NULL, PAGES * page_size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct tacho_count counts[MOST_EVENTS];
	struct tacho_counters *counters;
	struct tacho_events *events;

	if (memory == MAP_FAILED)
		return 1;
	/* Or one fault could bring in hundreds of pages. */
	madvise((void *)memory, PAGES * page_size, MADV_NOHUGEPAGE);
	check(tacho_events_parse(
		argc > 1 ? argv[1] : "task-clock,page-faults,{cycles,instructions}", &events));
	check(tacho_counters_open(events, NULL, &options, &counters));
	tacho_events_free(events);
	/* Optional: with it, hardware counters are read without a system call. */
	tacho_error_free(tacho_counters_map(counters, 0));

	check(tacho_region_begin(counters, counts, MOST_EVENTS));
	for (size_t page = 0; page < PAGES; page++)
		memory[page * page_size] = 1;
	check(tacho_region_end(counters, counts, MOST_EVENTS));

	const struct tacho_events *opened = tacho_counters_events(counters);

	printf("Touching %d pages took:\n", PAGES);
	for (size_t i = 0; i < tacho_events_count(opened); i++) {
		const char *unit = tacho_events_unit(opened, i);

		if (counts[i].status == TACHO_COUNT_NOT_COUNTED ||
		    counts[i].status == TACHO_COUNT_UNSUPPORTED)
			printf("%14s", "-");
		else if (*unit)
			printf("%9.3f %4s", (double)counts[i].value * tacho_events_scale(opened, i),
			       unit);
		else
			printf("%14" PRIu64, counts[i].value);
		printf("  %s", tacho_events_name(opened, i));
		if (counts[i].status != TACHO_COUNT_EXACT)
			printf("  (%s)", tacho_count_explain(counts[i].status));
		putchar('\n');
	}
	tacho_counters_close(counters);
	return 0;
}
