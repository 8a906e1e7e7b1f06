/* The report as text. */
#include "export/report.h"

#include "export/columns.h"
#include "export/debug_gaps.h"
#include "export/limits.h"
#include "export/report_heading.h"
#include "export/separated.h"

enum {
	PERCENT_WIDTH = 7
};

static const char *const titles[] = {
	[SORT_THREAD_NAME] = "Thread",
	[SORT_PID] = "PID",
	[SORT_TID] = "TID",
	[SORT_CPU] = "CPU",
	[SORT_LABEL] = "Label",
	[SORT_FILE] = "File",
	[SORT_FUNCTION] = "Function",
	[SORT_SOURCE_FILE] = "Source",
	[SORT_SOURCE_LINE] = "Line",
};

static void add_columns(struct text_table *table, const struct report_options *options)
{
	const struct sort_keys *keys = &options->keys;
	enum sort_key widest = keys->set & BIT(SORT_FUNCTION)
				       ? SORT_FUNCTION
				       : (enum sort_key)(63 - __builtin_clzll(keys->set));

	text_table_add_column(table, "Self", COLUMN_NUMBER, PERCENT_WIDTH);
	if (options->order != REPORT_SELF_ONLY)
		text_table_add_column(table, "Total", COLUMN_NUMBER, PERCENT_WIDTH);
	if (options->shows_samples)
		text_table_add_column(table, "Samples", COLUMN_NUMBER, 0);
	if (options->shows_period)
		text_table_add_column(table, "Period", COLUMN_NUMBER, 0);
	/* A shortened id would look like another. */
	for (size_t i = 0; i < keys->count; i++) {
		enum sort_key key = keys->items[i];

		text_table_add_column(table, titles[key],
				      key == SORT_PID || key == SORT_TID ? COLUMN_WHOLE_NAME
				      : key == widest			 ? COLUMN_MAIN_NAME
									 : COLUMN_NAME,
				      0);
	}
}

static void add_share(struct text_table *table, uint64_t weight, uint64_t whole)
{
	buffer_printf(&table->cells, "%.2f%%", percent(weight, whole));
	text_table_end_cell(table);
}

static void add_number(struct text_table *table, uint64_t number)
{
	buffer_printf(&table->cells, "%lu", number);
	text_table_end_cell(table);
}

static void add_row(struct text_table *table, const struct profile *profile, const struct row *row,
		    uint64_t whole, const struct report_options *options)
{
	const struct place *place = &profile->places.items[row->place];
	bool has_function = options->keys.set & BIT(SORT_FUNCTION);

	add_share(table, row->self.weight, whole);
	if (options->order != REPORT_SELF_ONLY)
		add_share(table, row->total.weight, whole);
	if (options->shows_samples)
		add_number(table, row->self.samples);
	if (options->shows_period)
		add_number(table, row->self.weight);
	for (size_t i = 0; i < options->keys.count; i++) {
		enum sort_key key = options->keys.items[i];

		if (key != SORT_FILE || !has_function || *place->function->file)
			key_add_text(&table->cells, profile, key,
				     &profile->origins.items[row->origin], place);
		if (key == SORT_FUNCTION && !row->is_called)
			buffer_text(&table->cells, " (inlined)");
		text_table_end_cell(table);
	}
}

static struct tacho_error *add_table(const struct profile *profile, const struct section *section,
				     const struct report_options *options, struct sink *sink)
{
	scoped(rows_deinit) struct rows rows = { 0 };
	scoped(text_table_deinit) struct text_table table = { 0 };
	bool of_functions = (options->keys.set & ~BIT(SORT_FILE)) == BIT(SORT_FUNCTION);
	size_t shown;

	TRY(report_choose_rows(profile, section, options, &rows, &shown));
	shown = MIN(shown, options->most_rows ?: shown);
	add_columns(&table, options);
	for (size_t i = 0; i < shown; i++)
		add_row(&table, profile, &rows.items[i], section->totals.whole_weight, options);
	TRY(text_table_print(&table, &options->style, sink));
	if (shown < rows.count && !options->most_rows && !options->style.without_titles)
		buffer_printf(&sink->text, "\n%s more %s%s; --percent-limit 0 lists all.\n",
			      grouped(rows.count - shown).text, of_functions ? "function" : "row",
			      rows.count - shown == 1 ? "" : "s");
	return NULL;
}

static void add_why_empty(const struct sample_source *source, struct buffer *out)
{
	const struct filter *filter = source->options.filter;

	if (!source->seen || !report_is_filtered(filter)) {
		buffer_text(out, "\nNothing was sampled. Record a longer run, or sample more often "
				 "with -F or -c.\n");
		return;
	}
	buffer_text(out, "\nNo sample matches the filters.\n");
	if (filter->threads.count || filter->files.count || filter->functions.count)
		buffer_text(
			out,
			"Names must be whole; `tacho report --sort comm,dso,symbol` lists them.\n");
}

struct tacho_error *export_report(const struct profile *profile,
				  const struct report_options *options, struct sink *sink)
{
	const struct sample_source *source = profile->source;
	const struct recording_totals *totals = &source->totals;
	bool has_remarks = !options->style.without_titles, is_first = true;
	struct buffer *out = &sink->text;
	scoped_buffer limits = { 0 };

	if (has_remarks)
		limits_add_of_recording(source, &limits);
	add_wrapped_lines(out, &limits, options->style.width);
	array_each(section, &profile->sections) {
		if (!report_has_section(profile, section))
			continue;
		buffer_text(out, is_first ? "" : "\n");
		is_first = false;
		size_t start = out->size;

		if (has_remarks)
			report_add_heading(profile, section, options->style.width, out);
		separated_guard(out, start, options->style.separator);
		if (!section->totals.samples)
			continue;
		buffer_text(out, has_remarks ? "\n" : "");
		TRY(add_table(profile, section, options, sink));
		if (options->tree.style != TREE_NONE)
			TRY(export_call_tree(profile, section, &options->keys, &options->tree,
					     &options->style, sink));
	}
	if (!has_remarks || options->without_advice)
		return NULL;
	if (!totals->all.samples)
		add_why_empty(source, out);
	return options->style.separator ? NULL
					: export_debug_gaps(profile, options->style.width, out);
}
