/* A comparison for scripts. */
#include <math.h>

#include "base/text.h"
#include "compare/limit.h"
#include "compare/output.h"

static const char *const status_names[] = {
	[TACHO_COUNT_EXACT] = "exact",
	[TACHO_COUNT_SCALED] = "scaled",
	[TACHO_COUNT_PARTIAL] = "partial",
	[TACHO_COUNT_NOT_COUNTED] = "not-counted",
	[TACHO_COUNT_UNSUPPORTED] = "unsupported",
};

static const char *const verdict_names[] = {
	[VERDICT_TOO_FEW_RUNS] = "too-few-runs",
	[VERDICT_NOISE] = "noise",
	[VERDICT_SAME] = "same",
	[VERDICT_LOWER] = "lower",
	[VERDICT_HIGHER] = "higher",
};

static const char *const outcome_names[] = {
	[OUTCOME_WITHIN] = "within",
	[OUTCOME_UNCOUNTED] = "undecided",
	[OUTCOME_UNDECIDED] = "undecided",
	[OUTCOME_ABOVE] = "above",
};

/* The program never sets LC_NUMERIC, so the decimal point is a point. */
static void add_number(struct buffer *out, const char *key, double value)
{
	if (isfinite(value))
		buffer_printf(out, ", \"%s\": %.15g", key, value);
	else
		buffer_printf(out, ", \"%s\": null", key);
}

static void add_outcome(struct buffer *out, enum outcome outcome)
{
	buffer_printf(out, ", \"outcome\": \"%s\"", outcome_names[outcome]);
}

static void add_summary(struct buffer *out, struct values values)
{
	add_number(out, "runs", (double)values.count);
	add_number(out, "median", values.count ? values_quantile(values, 0.5) : NAN);
	add_number(out, "spread", values.count ? values_spread(values) : NAN);
	add_number(out, "min", values.count ? values.items[0] : NAN);
	add_number(out, "max", values.count ? values.items[values.count - 1] : NAN);
}

static void add_change(struct buffer *out, const struct change *change)
{
	bool has_interval = change->verdict != VERDICT_TOO_FEW_RUNS;

	buffer_printf(out, "{\"verdict\": \"%s\"", verdict_names[change->verdict]);
	add_number(out, "percent", 100 * change->estimate);
	add_number(out, "low", has_interval ? 100 * change->low : NAN);
	add_number(out, "high", has_interval ? 100 * change->high : NAN);
	buffer_char(out, '}');
}

static void add_metric(struct buffer *out, const struct comparison *comparison,
		       const struct contender *contender, size_t metric)
{
	const struct series *series = &contender->series[metric];
	struct change change;

	buffer_text(out, "      {\"name\": ");
	text_add_json(out, comparison->metrics.items[metric].name);
	buffer_text(out, ", \"unit\": ");
	text_add_json(out, comparison->metrics.items[metric].unit);
	buffer_printf(out, ", \"status\": \"%s\"", status_names[series_status(series)]);
	add_summary(out, series_values(series));
	buffer_text(out, ", \"change\": ");
	if (comparison_change(comparison, contender, metric, &change))
		add_change(out, &change);
	else
		buffer_text(out, "null");
	buffer_char(out, '}');
}

void comparison_add_json(struct buffer *out, const struct comparison *comparison)
{
	buffer_printf(out, "{\n  \"interrupted\": %s,\n  \"on\": ",
		      comparison->was_interrupted ? "true" : "false");
	text_add_json(out, comparison->metrics.items[comparison->judged].name);
	if (comparison->has_limit) {
		add_number(out, "limit", 100 * comparison->limit);
		add_outcome(out, limit_outcome(comparison));
	}
	buffer_text(out, ",\n  \"commands\": [");
	array_each(contender, &comparison->contenders) {
		buffer_text(out, contender == comparison->contenders.items ? "\n" : ",\n");
		buffer_text(out, "    {\"command\": ");
		text_add_json(out, contender->line);
		if (comparison->has_limit && contender != comparison->contenders.items)
			add_outcome(out, limit_outcome_of(comparison, contender));
		buffer_printf(out, ", \"runs\": %zu, \"metrics\": [", contender->runs);
		for (size_t i = 0; i < comparison->metrics.count; i++) {
			buffer_text(out, i ? ",\n" : "\n");
			add_metric(out, comparison, contender, i);
		}
		buffer_text(out, "\n    ]}");
	}
	buffer_text(out, "\n  ]\n}\n");
}
