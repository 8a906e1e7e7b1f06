/* The commands being compared, and their results. */
#include "compare/comparison.h"

#include <sys/mman.h>

#include "base/numbers.h"

#define ROOM_FOR_VALUES (MOST_RUNS * sizeof(double))

void comparison_deinit(struct comparison *comparison)
{
	array_each(contender, &comparison->contenders) {
		for (size_t i = 0; contender->series && i < comparison->metrics.count; i++)
			series_deinit(&contender->series[i]);
		free(contender->series);
		words_deinit(&contender->words);
	}
	free(comparison->contenders.items);
	free(comparison->metrics.items);
	tacho_counters_close(comparison->trial);
	tacho_events_free(comparison->events);
}

struct tacho_error *comparison_add(struct comparison *comparison, const char *line, bool in_shell)
{
	if (!array_add(&comparison->contenders, (struct contender){ .line = line }))
		return error_no_memory();
	struct words *words = &comparison->contenders.items[comparison->contenders.count - 1].words;
	struct tacho_error *error = (in_shell ? words_for_shell : words_split)(words, line);

	return error ? error_wrap(error, "cannot run `%s`", line) : NULL;
}

/* A command's peak memory is at least that of the fork that starts it, so these stay out of it. */
static bool make_room(struct series *series)
{
	void *room = mmap(NULL, ROOM_FOR_VALUES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (room == MAP_FAILED)
		return false;
	series->values.items = room;
	return madvise(room, ROOM_FOR_VALUES, MADV_DONTFORK) == 0;
}

void series_deinit(struct series *series)
{
	if (series->values.items)
		munmap(series->values.items, ROOM_FOR_VALUES);
}

struct tacho_error *series_add(struct series *series, double value, uint64_t status)
{
	size_t place = series->values.count;

	series->statuses |= BIT(status);
	if (status == TACHO_COUNT_NOT_COUNTED || status == TACHO_COUNT_UNSUPPORTED)
		return NULL;
	if (!series->values.items && !make_room(series))
		return error_no_memory();
	series->values.count++;
	for (; place && series->values.items[place - 1] > value; place--)
		series->values.items[place] = series->values.items[place - 1];
	series->values.items[place] = value;
	return NULL;
}

enum tacho_count_status series_status(const struct series *series)
{
	if (series->statuses & BIT(TACHO_COUNT_UNSUPPORTED))
		return TACHO_COUNT_UNSUPPORTED;
	if (!series->values.count)
		return TACHO_COUNT_NOT_COUNTED;
	if (series->statuses & BIT(TACHO_COUNT_PARTIAL))
		return TACHO_COUNT_PARTIAL;
	/* To be counted in only some of the runs is also to take turns. */
	return series->statuses == BIT(TACHO_COUNT_EXACT) ? TACHO_COUNT_EXACT : TACHO_COUNT_SCALED;
}

enum tacho_count_status comparison_status(const struct comparison *comparison,
					  const struct contender *contender, size_t metric)
{
	return MAX(series_status(&comparison->contenders.items[0].series[metric]),
		   series_status(&contender->series[metric]));
}

bool comparison_change(const struct comparison *comparison, const struct contender *contender,
		       size_t metric, struct change *out)
{
	const struct contender *baseline = comparison->contenders.items;

	if (contender == baseline ||
	    comparison_status(comparison, contender, metric) > TACHO_COUNT_SCALED)
		return false;
	*out = change_between(series_values(&baseline->series[metric]),
			      series_values(&contender->series[metric]), comparison->looks);
	return true;
}
