/*
 * Prints the instructions of one user-space read, with its arguments and its call: what the counter
 * itself advances by between two reads in a row.
 */
#include <err.h>

#include "must.h"

int main(void)
{
	struct tacho_events *events;
	struct tacho_counters *counters;
	struct tacho_count first = { 0 }, second;
	uint64_t least = UINT64_MAX;

	must(tacho_events_parse("instructions:u", &events));
	must(tacho_counters_open(events, NULL, NULL, &counters));
	must(tacho_counters_map(counters, 0));
	must(tacho_counters_enable(counters));
	if (!tacho_counters_has_user_access(counters, 0))
		errx(1, "there is no user access");
	/* A read that the kernel interrupts starts again. */
	for (int i = 0; i < 10; i++) {
		/* Looking at this result would be counted too. */
		tacho_counters_read(counters, &first, 1);
		must(tacho_counters_read(counters, &second, 1));
		if (second.value - first.value < least)
			least = second.value - first.value;
	}
	printf("%lu\n", least);
	tacho_counters_close(counters);
	tacho_events_free(events);
	return 0;
}
