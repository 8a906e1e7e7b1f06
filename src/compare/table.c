/* A comparison for people. */
#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/text.h"
#include "compare/output.h"
#include "export/columns.h"

enum {
	LINE_WIDTH = 80,
	NAME_WIDTH = 23,
	MEDIAN_WIDTH = 11
};

static const char *const verdict_words[] = {
	[VERDICT_NOISE] = "unsure",
	[VERDICT_SAME] = "same",
	[VERDICT_LOWER] = "lower",
	[VERDICT_HIGHER] = "higher",
};

/* Four digits, in the largest of `units` that fits. They are a thousand apart, and end in NULL. */
static struct number_text in_units(const char *mark, double value, const char *const *units)
{
	struct number_text result;

	for (; value >= 999.95 && units[1]; units++)
		value /= 1000;
	snprintf(result.text, sizeof(result.text), "%s%.4g%s", mark, value, *units);
	return result;
}

static struct number_text median_text(const struct metric *metric, const struct series *series)
{
	static const char *const times[] = { " ns", " us", " ms", " s", NULL };
	static const char *const sizes[] = { " B", " kB", " MB", " GB", " TB", NULL };
	static const char *const counts[] = { "", " k", " M", " G", " T", NULL };
	enum tacho_count_status status = series_status(series);
	const char *mark = status == TACHO_COUNT_EXACT	  ? ""
			   : status == TACHO_COUNT_SCALED ? "~"
							  : ">";
	double median = values_quantile(series_values(series), 0.5);
	struct number_text result;

	if (same_string(metric->unit, "ns"))
		return in_units(mark, median, times);
	if (same_string(metric->unit, "bytes"))
		return in_units(mark, median, sizes);
	if (*metric->unit || median < 1000 || median >= 1e7)
		return in_units(mark, median, counts);
	snprintf(result.text, sizeof(result.text), "%s%.16s", mark, grouped((uint64_t)median).text);
	return result;
}

/* At most seven columns. */
static struct number_text change_text(double change)
{
	struct number_text result = { "+inf" };
	bool is_tiny = change != 0 && change > -0.001 && change < 0.001;

	if (change < 9.999)
		snprintf(result.text, sizeof(result.text), "%+.*f%%", is_tiny ? 3 : 1,
			 100 * change);
	else if (isfinite(change))
		snprintf(result.text, sizeof(result.text), change < 99999 ? "%.0fx" : "%.0ex",
			 change + 1);
	return result;
}

static void add_spread(struct buffer *out, struct values values)
{
	double median = values_quantile(values, 0.5), spread = values_spread(values);

	if (values.count < 2 || spread > 9.99 * median)
		buffer_printf(out, "%8s", "-");
	else
		buffer_printf(out, "%7.1f%%", spread ? 100 * spread / median : 0);
}

static void add_change(struct buffer *out, const struct change *change)
{
	buffer_printf(out, " %8s  ", change_text(change->estimate).text);
	if (change->verdict == VERDICT_TOO_FEW_RUNS)
		buffer_text(out, "too few runs to tell");
	else
		buffer_printf(out, "%7s .. %-7s %s", change_text(change->low).text,
			      change_text(change->high).text, verdict_words[change->verdict]);
}

static void add_name(struct buffer *out, const struct metric *metric)
{
	scoped_buffer name = { 0 };

	buffer_text(&name, metric->name);
	if (*metric->unit && !same_string(metric->unit, "ns") &&
	    !same_string(metric->unit, "bytes"))
		buffer_printf(&name, " (%s)", metric->unit);
	buffer_text(out, "  ");
	buffer_fill(out, ' ', NAME_WIDTH - columns_add(out, buffer_string(&name), NAME_WIDTH));
	out->failed |= name.failed;
}

static void add_row(struct buffer *out, const struct comparison *comparison,
		    const struct contender *contender, size_t index)
{
	const struct metric *metric = &comparison->metrics.items[index];
	const struct series *series = &contender->series[index];
	struct change change;

	add_name(out, metric);
	if (!series->values.count) {
		buffer_text(out, series_status(series) == TACHO_COUNT_UNSUPPORTED
					 ? " <not supported>\n"
					 : " <not counted>\n");
		return;
	}
	buffer_printf(out, "%*s", MEDIAN_WIDTH, median_text(metric, series).text);
	add_spread(out, series_values(series));
	if (comparison_change(comparison, contender, index, &change))
		add_change(out, &change);
	buffer_char(out, '\n');
}

static void add_contender(struct buffer *out, const struct comparison *comparison, size_t index)
{
	const struct contender *contender = &comparison->contenders.items[index];
	size_t line_start = out->size;

	buffer_printf(out, "Command %zu (%zu run%s): ", index + 1, contender->runs,
		      contender->runs == 1 ? "" : "s");
	columns_add(out, contender->line, LINE_WIDTH - (out->size - line_start));
	buffer_printf(out, "\n%*s  spread%s\n", 2 + NAME_WIDTH + MEDIAN_WIDTH, "median",
		      index ? "   change     95% interval" : "");
	for (size_t i = 0; i < comparison->metrics.count; i++)
		add_row(out, comparison, contender, i);
	buffer_char(out, '\n');
}

static void add_legend(struct buffer *out, const struct comparison *comparison)
{
	uint64_t statuses = 0;

	array_each(contender, &comparison->contenders)
		for (size_t i = 0; i < comparison->metrics.count; i++)
			statuses |= BIT(series_status(&contender->series[i]));
	if (statuses & BIT(TACHO_COUNT_SCALED))
		buffer_text(out, "~ scaled: it took turns on the counters; choose fewer with -e\n");
	if (statuses & BIT(TACHO_COUNT_PARTIAL))
		buffer_text(out, "> at least this much: part of the command was not counted\n");
}

static void add_conclusion(struct buffer *out, const struct comparison *comparison, size_t index)
{
	bool is_speed = comparison->judged == METRIC_WALL_TIME;
	struct change change;

	columns_add(out, comparison->metrics.items[comparison->judged].name, NAME_WIDTH);
	buffer_printf(out, ": command %zu ", index + 1);
	if (!comparison_change(comparison, &comparison->contenders.items[index], comparison->judged,
			       &change))
		buffer_text(out, "was not counted well enough to tell.\n");
	else if (change.verdict == VERDICT_TOO_FEW_RUNS)
		buffer_text(out, "has too few runs to tell.\n");
	else if (change.verdict == VERDICT_NOISE)
		buffer_printf(out, "may or may not differ (%s .. %s).\n",
			      change_text(change.low).text, change_text(change.high).text);
	else if (change.verdict == VERDICT_SAME)
		buffer_text(out, "is the same as command 1.\n");
	else
		buffer_printf(out, "is %s than command 1 (%s).\n",
			      !is_speed				? verdict_words[change.verdict]
			      : change.verdict == VERDICT_LOWER ? "faster"
								: "slower",
			      change_text(change.estimate).text);
}

void comparison_add_table(struct buffer *out, const struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->contenders.count; i++)
		add_contender(out, comparison, i);
	add_legend(out, comparison);
	for (size_t i = 1; i < comparison->contenders.count; i++)
		add_conclusion(out, comparison, i);
}
