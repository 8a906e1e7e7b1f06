/* The commands being compared, and their results. */
#include "compare/comparison.h"

#include "base/numbers.h"

void comparison_deinit(struct comparison *comparison)
{
	array_each(contender, &comparison->contenders) {
		for (size_t i = 0; contender->series && i < comparison->metrics.count; i++)
			free(contender->series[i].values.items);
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

struct tacho_error *series_add(struct series *series, double value, uint64_t status)
{
	size_t place = series->values.count;

	series->statuses |= BIT(status);
	if (status == TACHO_COUNT_NOT_COUNTED || status == TACHO_COUNT_UNSUPPORTED)
		return NULL;
	if (!array_add(&series->values, value))
		return error_no_memory();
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

static enum tacho_count_status worse_status(const struct comparison *comparison,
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
	    worse_status(comparison, contender, metric) > TACHO_COUNT_SCALED)
		return false;
	*out = change_between(series_values(&baseline->series[metric]),
			      series_values(&contender->series[metric]));
	return true;
}

static struct tacho_error *check_one(const struct comparison *comparison,
				     const struct contender *contender, double limit)
{
	const char *name = comparison->metrics.items[comparison->judged].name;
	struct change change;

	if (!comparison_change(comparison, contender, comparison->judged, &change))
		return error_advise(error_new(ENODATA,
					      "cannot judge `%s`: %s was not fully counted",
					      contender->line, name),
				    "%s",
				    tacho_count_explain(worse_status(comparison, contender,
								     comparison->judged)));
	if (change.verdict == VERDICT_TOO_FEW_RUNS)
		return error_advise(error_new(ENODATA,
					      "cannot judge `%s`: %s was counted in too few runs",
					      contender->line, name),
				    "raise --runs, or count fewer events with -e");
	/* As ratios, so that a change of exactly the limit is not rounded to above it. */
	if (1 + change.low > 1 + limit)
		return error_new(ERANGE, "`%s` is worse in %s by more than %g%%", contender->line,
				 name, 100 * limit);
	return NULL;
}

struct tacho_error *comparison_check(const struct comparison *comparison, double limit)
{
	for (size_t i = 1; i < comparison->contenders.count; i++)
		TRY(check_one(comparison, &comparison->contenders.items[i], limit));
	return NULL;
}
