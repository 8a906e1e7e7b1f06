/* Counts as text: which lines there are, in what order, and what is said around them. */
#include "export/stat.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "base/text.h"
#include "export/stat_line.h"

struct ranked_row {
	uint64_t value;
	const struct stat_row *row;
};

struct page {
	struct stat_printer *printer;
	const struct stat_columns *columns;
	struct stat_line line; /* what all its lines share */
	struct ranked_row *ranked;
	uint64_t statuses;
};

static struct tacho_error *add_line(struct page *page, const struct stat_row *row,
				    const struct stat_column *column,
				    const struct stat_metric *metric)
{
	struct stat_line line = page->line;

	line.row = row;
	line.column = column;
	line.metric = metric;
	stat_line_add(page->printer, &line, &page->printer->sink.text);
	return sink_flush_if_full(&page->printer->sink);
}

static struct tacho_error *add_cell(struct page *page, const struct stat_row *row,
				    const struct stat_column *column)
{
	static const struct stat_metric partial = { 1, "partial", 0, false };
	struct stat_metric metrics[MOST_METRICS];
	const struct tacho_count *count = &page->line.count;

	if (!stat_row_has(row, column))
		return NULL;
	size_t metric_count = metrics_of(page->columns, page->line.table, row, column, metrics);

	page->line.count = stat_cell(page->line.table, row, column);
	/* One that was not counted because it never ran needs no explaining. */
	page->statuses |= count->enabled_ns ? BIT(count->status) : 0;
	TRY(add_line(page, row, column, metric_count ? metrics : NULL));
	for (size_t i = 1; i < metric_count; i++)
		TRY(add_line(page, row, NULL, &metrics[i]));
	/* perf's columns have no room for it. */
	if (page->printer->format == STAT_CSV &&
	    (row->is_inexact || count->status == TACHO_COUNT_PARTIAL))
		TRY(add_line(page, row, NULL, &partial));
	return NULL;
}

static struct tacho_error *add_formulas(struct page *page, const struct stat_row *row)
{
	array_each(formula, &page->printer->formulas) {
		struct stat_metric metric = { .unit = formula->name, .decimals = 3 };

		if (!formula_evaluate(formula, page->columns, page->line.table, row, &metric.value))
			metric.value = NAN;
		TRY(add_line(page, row, NULL, &metric));
	}
	return NULL;
}

static int compare_ranks(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	return COMPARE(b->value, a->value) ?: COMPARE(a->row, b->row);
}

/* Fills page->ranked with the rows to show for a column, and gives their number. */
static size_t rank_rows(struct page *page, const struct stat_column *column)
{
	const struct stat_options *options = page->printer->options;
	const struct stat_table *table = page->line.table;
	bool by_thread = options->aggregation == BY_THREAD, is_sorted = true;
	size_t count = 0;

	array_each(row, &table->rows) {
		struct tacho_count cell = stat_cell(table, row, column);
		uint64_t value = by_thread && stat_count_has_value(&cell) ? cell.value : 0;

		if (by_thread && options->cpus && !value && row->id &&
		    (count || cell.status != TACHO_COUNT_UNSUPPORTED))
			continue;
		is_sorted &= !count || page->ranked[count - 1].value >= value;
		page->ranked[count++] = (struct ranked_row){ value, row };
		/* These are of the whole run, not of each row. */
		if (column->source != FROM_EVENT)
			break;
	}
	if (!is_sorted)
		qsort(page->ranked, count, sizeof(*page->ranked), compare_ranks);
	return count;
}

static bool is_idle(const struct stat_table *table, const struct stat_row *row)
{
	for (size_t event = 0; event < table->width; event++)
		if (row->counts[event].value)
			return false;
	return true;
}

/* As in perf, CPUs and threads go event by event, and the other rows one after another. */
static struct tacho_error *add_lines(struct page *page)
{
	enum aggregation aggregation = page->printer->options->aggregation;
	const struct stat_table *table = page->line.table;

	if (groups_cpus(aggregation)) {
		array_each(row, &table->rows) {
			array_each(column, page->columns)
				TRY(column->source == FROM_EVENT || row == table->rows.items
					    ? add_cell(page, row, column)
					    : NULL);
			TRY(add_formulas(page, row));
		}
		return NULL;
	}
	array_each(column, page->columns)
		for (size_t i = 0, count = rank_rows(page, column); i < count; i++)
			TRY(add_cell(page, page->ranked[i].row, column));
	array_each(row, &table->rows)
		TRY(aggregation == BY_THREAD && page->printer->options->cpus && is_idle(table, row)
			    ? NULL
			    : add_formulas(page, row));
	return NULL;
}

static void add_ids(struct buffer *out, const char *kind, const struct thread_ids *ids)
{
	array_each(id, ids)
		buffer_printf(out, id == ids->items ? "%s %d" : "%.0s,%d", kind, *id);
}

static void add_heading(const struct stat_options *options, uint64_t runs, struct buffer *out)
{
	buffer_text(out, "\n Counts for ");
	add_ids(out, "process", &options->processes);
	add_ids(out, options->processes.count ? " and thread" : "thread", &options->threads);
	if (options->cpus && !options->processes.count && !options->threads.count)
		buffer_printf(out, same_string(options->cpus, "all") ? "all CPUs" : "CPU %s",
			      options->cpus);
	for (char *const *word = options->command; stat_counts_command(options) && *word; word++) {
		buffer_text(out, word == options->command ? "'" : " ");
		text_add_printable(out, *word);
		buffer_text(out, word[1] ? "" : "'");
	}
	buffer_printf(out, runs > 1 ? " (%lu runs):\n\n" : ":\n\n", runs);
}

static void add_footer(const struct page *page, struct buffer *out)
{
	const struct stat_table *table = page->line.table;
	const struct stat_times *times = &table->times;

	buffer_printf(out, "\n%18.9f seconds time elapsed", (double)times->elapsed / 1e9);
	buffer_printf(out, table->runs > 1 ? "  ( +- %5.2f%% )\n" : "\n",
		      times->errors[FROM_DURATION]);
	if (times->has_usage && stat_counts_command(page->printer->options))
		buffer_printf(out, "%18.9f seconds user\n%18.9f seconds sys\n",
			      (double)times->user / 1e9, (double)times->system / 1e9);
	for (uint64_t status = TACHO_COUNT_SCALED; status < TACHO_COUNT_UNSUPPORTED; status++)
		if (page->statuses & BIT(status))
			buffer_printf(out, "\n %s: %s\n",
				      status == TACHO_COUNT_SCALED    ? "(N%)"
				      : status == TACHO_COUNT_PARTIAL ? "(partial)"
								      : "<not counted>",
				      tacho_count_explain(status));
	buffer_char(out, '\n');
}

struct tacho_error *export_stat(struct stat_printer *printer, const struct stat_table *table)
{
	const struct stat_options *options = printer->options;
	scoped_memory struct ranked_row *ranked = calloc(table->rows.count + 1, sizeof(*ranked));
	char time[32] = "";
	struct page page = {
		printer, options->columns, { .table = table, .time = time }, ranked, 0
	};
	bool is_framed = printer->format == STAT_TABLE && !table->timestamp;

	if (!ranked)
		return error_no_memory();
	if (table->timestamp)
		snprintf(time, sizeof(time), "%6lu.%09lu", table->timestamp / SECOND,
			 table->timestamp % SECOND);
	else if (options->interval)
		snprintf(time, sizeof(time), "%16s", "summary");
	array_each(column, options->columns)
		page.line.name_width = MAX(
			page.line.name_width,
			strlen(column->name) + (column->cgroup ? strlen(column->cgroup) + 1 : 0));
	if (is_framed)
		add_heading(options, table->runs, &printer->sink.text);
	TRY(add_lines(&page));
	if (is_framed)
		add_footer(&page, &printer->sink.text);
	return sink_flush(&printer->sink);
}
