/* A difference between two profiles, as tables and for scripts. docs/diff.md promises the keys. */
#include "export/diff.h"

#include <math.h>

#include "base/scoped.h"
#include "base/text.h"
#include "export/columns.h"
#include "export/limits.h"
#include "export/report.h"
#include "export/report_heading.h"

enum {
	/* A short table has up to the first many findings, and is filled up to the second with
	 * noise. */
	MOST_ROWS = 20,
	FEWEST_ROWS = 8,
	LEAST_PERCENT_OF_NOISE = 1,
	NUMBERS_WIDTH = 56,
};

static const char *const side_names[] = { "old", "new" };

static const struct measure *measure_of(const struct function_change *change, bool of_total)
{
	return of_total ? &change->total : &change->self;
}

static int compare_measures(const struct measure *a, const struct measure *b)
{
	return COMPARE(b->test.is_beyond_noise, a->test.is_beyond_noise) ?:
	       COMPARE(fabs(measure_change(b)), fabs(measure_change(a))) ?:
	       COMPARE(b->sides[SIDE_NEW].weight, a->sides[SIDE_NEW].weight);
}

static int compare_changes(const void *left, const void *right, void *context)
{
	const struct function_change *a = left, *b = right;
	bool of_total = *(const bool *)context;

	return compare_measures(measure_of(a, of_total), measure_of(b, of_total)) ?:
	       compare_measures(measure_of(a, !of_total), measure_of(b, !of_total)) ?:
	       strcmp(a->function->name, b->function->name) ?: strcmp(a->function->file, b->function->file);
}

static void sort_changes(struct event_change *event, bool of_total)
{
	if (event->functions.count)
		qsort_r(event->functions.items, event->functions.count,
			sizeof(*event->functions.items), compare_changes, &of_total);
}

static bool reaches(const struct event_change *event, const struct measure *measure, double limit)
{
	each_side(side)
		if (measure->sides[side].samples &&
		    percent(measure->sides[side].weight, event->wholes[side]) >= limit)
			return true;
	return false;
}

static struct number_text weight_text(const struct event_change *event, uint64_t weight)
{
	return section_is_in_nanoseconds(event->sections[SIDE_NEW]) ? duration_text(weight)
								    : grouped(weight);
}

static void add_change(struct buffer *out, const struct event_change *event,
		       const struct measure *measure)
{
	uint64_t old = measure->sides[SIDE_OLD].weight, new = measure->sides[SIDE_NEW].weight;

	buffer_printf(out, "%s%s",
		      new > old	  ? "+"
		      : new < old ? "-"
				  : "",
		      weight_text(event, MAX(old, new) - MIN(old, new)).text);
}

static double percent_change(const struct measure *measure)
{
	return 100 * measure_change(measure) / (double)measure->sides[SIDE_OLD].weight;
}

/* `total` tells whether the function is there at all. */
static void add_relative(struct buffer *out, const struct measure *measure,
			 const struct measure *total)
{
	if (!total->sides[SIDE_OLD].samples || !total->sides[SIDE_NEW].samples)
		buffer_text(out, total->sides[SIDE_OLD].samples ? "gone" : "new");
	else if (!measure->sides[SIDE_OLD].weight)
		buffer_text(out, "from 0");
	else
		buffer_printf(out, percent_change(measure) >= 999.95 ? "%+.0f%%" : "%+.1f%%",
			      percent_change(measure));
}

static void add_row(struct text_table *table, const struct event_change *event,
		    const struct function_change *change, bool of_total)
{
	const struct measure *measure = measure_of(change, of_total);

	each_side(side)
		text_table_add_cell(table, weight_text(event, measure->sides[side].weight).text);
	add_change(&table->cells, event, measure);
	text_table_end_cell(table);
	buffer_text(&table->cells, measure->test.is_beyond_noise ? "" : "~");
	add_relative(&table->cells, measure, &change->total);
	text_table_end_cell(table);
	each_side(side) {
		buffer_printf(&table->cells, "%.1f%%",
			      percent(measure->sides[side].weight, event->wholes[side]));
		text_table_end_cell(table);
	}
	buffer_printf(&table->cells, "%s%s", change->function->name,
		      change->is_called ? "" : " (inlined)");
	text_table_end_cell(table);
}

/* Files take room from the functions only where they tell two apart. */
static bool wants_files(const struct function_change *changes, size_t count, size_t width)
{
	size_t name_width = 0, file_width = 0;

	for (size_t i = 0; i < count; i++) {
		name_width = MAX(name_width, columns_of(changes[i].function->name));
		file_width = MAX(file_width, columns_of(function_file(changes[i].function)));
		for (size_t earlier = 0; count <= MOST_ROWS && earlier < i; earlier++)
			if (same_string(changes[earlier].function->name, changes[i].function->name))
				return true;
	}
	return file_width &&
	       (count > MOST_ROWS || NUMBERS_WIDTH + name_width + 2 + file_width <= width);
}

/* Moves the rows to show to the front, and gives their number. */
static size_t choose_rows(struct event_change *event, bool of_total, double limit)
{
	struct function_change *changes = event->functions.items;
	size_t kept = 0;

	sort_changes(event, of_total);
	for (size_t i = 0; i < event->functions.count; i++) {
		struct function_change change = changes[i];
		const struct measure *measure = measure_of(&change, of_total);

		if (limit < 0 && kept >= (measure->test.is_beyond_noise ? MOST_ROWS : FEWEST_ROWS))
			break;
		if (limit < 0 && of_total && change.leads_to_main)
			continue;
		if (reaches(event, measure,
			    limit < 0 && !measure->test.is_beyond_noise ? LEAST_PERCENT_OF_NOISE
									: limit)) {
			changes[i] = changes[kept];
			changes[kept++] = change;
		}
	}
	return kept;
}

static struct tacho_error *add_table(struct event_change *event, bool of_total,
				     const struct diff_options *options, struct sink *sink)
{
	static const char *const titles[] = { "Old", "New", "Change", "By", "Was", "Now" };
	scoped(text_table_deinit) struct text_table table = { 0 };
	size_t shown = choose_rows(event, of_total, options->limit), more = 0, found = 0;
	const struct function_change *changes = event->functions.items;
	bool has_files = wants_files(changes, shown, options->width);

	for (size_t i = 0; i < COUNT_OF(titles); i++)
		text_table_add_column(&table, titles[i], COLUMN_NUMBER, 0);
	text_table_add_column(&table, "Function", COLUMN_MAIN_NAME, 0);
	if (has_files)
		text_table_add_column(&table, "File", COLUMN_NAME, 0);
	for (size_t i = 0; i < shown; i++) {
		add_row(&table, event, &changes[i], of_total);
		if (has_files)
			text_table_add_cell(&table, function_file(changes[i].function));
	}
	for (size_t i = shown; i < event->functions.count; i++) {
		more += reaches(event, measure_of(&changes[i], of_total), 0);
		found += measure_of(&changes[i], of_total)->test.is_beyond_noise;
	}
	buffer_text(&sink->text, of_total ? "\nTotal, with callees\n" : "\nSelf\n");
	TRY(text_table_print(&table, &(struct table_style){ .width = options->width }, sink));
	if (more)
		buffer_printf(&sink->text,
			      "%s more, %s beyond noise; --percent-limit 0 lists all.\n",
			      grouped(more).text, found ? grouped(found).text : "none");
	return NULL;
}

/* Those of the section, or without one those of the whole recording. */
static void add_limits(const struct difference *difference, size_t side,
		       const struct section *section, size_t width, struct buffer *out)
{
	scoped_buffer lines = { 0 };
	scoped_buffer named = { 0 };

	if (section)
		limits_add_of_section(difference->profiles[side], section, &lines);
	else
		limits_add_of_recording(difference->profiles[side]->source, &lines);
	limits_add_named(side == SIDE_OLD ? "Old" : "New", &lines, &named);
	add_wrapped_lines(out, &named, width);
}

static void add_heading(const struct difference *difference, const struct event_change *event,
			size_t width, struct buffer *out)
{
	const struct section *const *sections = event->sections;
	const struct amount *sides = event->all.sides;

	columns_add(out, sections[SIDE_NEW]->event->name, width / 4);
	buffer_printf(out, ": %s -> %s, ", weight_text(event, sides[SIDE_OLD].weight).text,
		      weight_text(event, sides[SIDE_NEW].weight).text);
	add_change(out, event, &event->all);
	buffer_text(out, " (");
	add_relative(out, &event->all, &event->all);
	buffer_printf(out, "%s)\nFrom %s and %s samples%s.\n",
		      event->all.test.is_beyond_noise ? "" : ", within noise",
		      grouped(sides[SIDE_OLD].samples).text, grouped(sides[SIDE_NEW].samples).text,
		      sides[SIDE_OLD].samples < sections[SIDE_OLD]->totals.whole_samples ||
				      sides[SIDE_NEW].samples <
					      sections[SIDE_NEW]->totals.whole_samples
			      ? " that match the filters"
			      : "");
	each_side(side) {
		if (!section_has_stacks(sections[side]))
			buffer_printf(out,
				      "The %s side has no stacks, so totals are not compared.\n",
				      side_names[side]);
		add_limits(difference, side, sections[side], width, out);
	}
}

struct tacho_error *export_diff(struct difference *difference, const struct diff_options *options,
				struct sink *sink)
{
	struct buffer *out = &sink->text;

	each_side(side)
		add_limits(difference, side, NULL, options->width, out);
	array_each(event, &difference->events) {
		add_heading(difference, event, options->width, out);
		TRY(add_table(event, false, options, sink));
		if (event->has_totals)
			TRY(add_table(event, true, options, sink));
		buffer_char(out, '\n');
	}
	buffer_text(
		out,
		"~ marks a change within sampling noise. Was and Now are shares of the whole.\n");
	return NULL;
}

static void add_json_measure(struct buffer *out, const char *key, const struct measure *measure)
{
	const struct amount *sides = measure->sides;
	uint64_t old = sides[SIDE_OLD].weight, new = sides[SIDE_NEW].weight;

	buffer_printf(out, "\"%s\": {", key);
	each_side(side)
		buffer_printf(out, "\"%s\": {\"samples\": %lu, \"weight\": %lu}, ",
			      side_names[side], sides[side].samples, sides[side].weight);
	buffer_printf(out, "\"change\": %s%lu, ", new < old ? "-" : "",
		      MAX(old, new) - MIN(old, new));
	buffer_printf(out, old ? "\"percent\": %.6g" : "\"percent\": null",
		      old ? percent_change(measure) : 0);
	buffer_printf(out, ", \"verdict\": \"%s\"}",
		      !measure->test.is_beyond_noise ? "noise"
		      : new < old		     ? "lower"
						     : "higher");
}

static void add_json_sides(struct buffer *out, const char *key, uint64_t old, uint64_t new)
{
	buffer_printf(out, "\"%s\": {\"old\": %lu, \"new\": %lu}, ", key, old, new);
}

static void add_json_function(struct buffer *out, const struct event_change *event,
			      const struct function_change *change)
{
	buffer_text(out, "      {\"symbol\": ");
	text_add_json(out, change->function->name);
	buffer_text(out, ", \"dso\": ");
	if (*change->function->file)
		text_add_json(out, function_file(change->function));
	else
		buffer_text(out, "null");
	buffer_printf(out, ", \"inlined\": %s, ", change->is_called ? "false" : "true");
	add_json_measure(out, "self", &change->self);
	if (event->has_totals) {
		buffer_text(out, ", ");
		add_json_measure(out, "total", &change->total);
	}
	buffer_char(out, '}');
}

struct tacho_error *export_diff_json(struct difference *difference,
				     const struct diff_options *options, struct sink *sink)
{
	struct buffer *out = &sink->text;
	const struct recording_totals *old = &difference->profiles[SIDE_OLD]->source->totals;
	const struct recording_totals *new = &difference->profiles[SIDE_NEW]->source->totals;

	buffer_text(out, "{\n  ");
	add_json_sides(out, "lost", old->lost, new->lost);
	add_json_sides(out, "throttles", old->throttles, new->throttles);
	buffer_text(out, "\"limits\": {\"old\": ");
	limits_add_json(difference->profiles[SIDE_OLD]->source, out);
	buffer_text(out, ", \"new\": ");
	limits_add_json(difference->profiles[SIDE_NEW]->source, out);
	buffer_text(out, "}, \"events\": [");
	array_each(event, &difference->events) {
		const char *separator = "\n";

		buffer_text(out, event == difference->events.items ? "\n    {\"name\": "
								   : ",\n    {\"name\": ");
		text_add_json(out, event->sections[SIDE_NEW]->event->name);
		buffer_printf(out, ", \"unit\": \"%s\", ", report_unit(event->sections[SIDE_NEW]));
		add_json_sides(out, "whole_weight", event->wholes[SIDE_OLD],
			       event->wholes[SIDE_NEW]);
		add_json_sides(out, "truncated", event->sections[SIDE_OLD]->totals.truncated,
			       event->sections[SIDE_NEW]->totals.truncated);
		add_json_measure(out, "all", &event->all);
		buffer_text(out, ", \"rows\": [");
		sort_changes(event, false);
		array_each(change, &event->functions) {
			if (!reaches(event, &change->total, options->limit))
				continue;
			buffer_text(out, separator);
			separator = ",\n";
			add_json_function(out, event, change);
			TRY(sink_flush_if_full(sink));
		}
		buffer_text(out, "\n    ]}");
	}
	buffer_text(out, "\n  ]\n}\n");
	return NULL;
}
