/* The report as text. */
#include "export/report.h"

#include "base/scoped.h"
#include "event/event.h"
#include "export/call_tree.h"
#include "export/columns.h"

enum {
	/* A short table has the top by self time, then the top of the others by total time. */
	ROWS_BY_SELF = 20,
	ROWS_BY_TOTAL = 10,
	NUMBERS_WIDTH = 18,
	WIDEST_FILE = 20,
};

static int compare_names(const struct function_weight *a, const struct function_weight *b)
{
	return strcmp(a->function->name, b->function->name)
		       ?: strcmp(a->function->file, b->function->file);
}

static int compare_by_self(const void *left, const void *right)
{
	const struct function_weight *a = left, *b = right;

	return COMPARE(b->self, a->self) ?: COMPARE(b->total, a->total) ?: compare_names(a, b);
}

static int compare_by_total(const void *left, const void *right)
{
	const struct function_weight *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: compare_by_self(a, b);
}

static size_t keep_at_least(struct function_weight *rows, size_t count, double limit,
			    uint64_t weight)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (rows[i].total && percent(rows[i].total, weight) >= limit)
			rows[kept++] = rows[i];
	return kept;
}

/* Moves the rows to show to the front, in order, and gives their number. */
static size_t choose_rows(struct function_weight *rows, size_t count, double limit, uint64_t weight)
{
	size_t by_self = 0;

	count = keep_at_least(rows, count, limit, weight);
	qsort(rows, count, sizeof(*rows), compare_by_self);
	if (limit >= 0)
		return count;
	while (by_self < MIN(count, ROWS_BY_SELF) && percent(rows[by_self].self, weight) >= 0.1)
		by_self++;
	qsort(rows + by_self, count - by_self, sizeof(*rows), compare_by_total);
	return MIN(count, MAX(by_self + ROWS_BY_TOTAL, ROWS_BY_SELF));
}

static const char *file_of(const struct function *function)
{
	return function->kind == FUNCTION_KERNEL && strcmp(function->file, KERNEL_PATH) == 0
		       ? "[kernel]"
		       : function->file;
}

static struct tacho_error *add_rows(const struct function_weight *rows, size_t count,
				    uint64_t weight, size_t width, struct sink *sink)
{
	struct buffer *out = &sink->text;
	size_t name_width = strlen("Function"), file_width = strlen("File");

	for (size_t i = 0; i < count; i++) {
		name_width = MAX(name_width, columns_of(rows[i].function->name));
		file_width = MAX(file_width, columns_of(file_of(rows[i].function)));
	}
	if (NUMBERS_WIDTH + name_width + 2 + file_width > width)
		file_width = MIN(file_width, MAX(WIDEST_FILE * width / 100, 12));
	name_width = MIN(name_width, width - NUMBERS_WIDTH - 2 - file_width);
	buffer_printf(out, "%7s  %7s  %-*s  File\n", "Self", "Total", (int)name_width, "Function");
	for (size_t i = 0; i < count; i++) {
		const char *file = file_of(rows[i].function);

		buffer_printf(out, "%6.2f%%  %6.2f%%  ", percent(rows[i].self, weight),
			      percent(rows[i].total, weight));
		size_t used = columns_add(out, rows[i].function->name, name_width);

		if (*file) {
			buffer_fill(out, ' ', name_width - used + 2);
			columns_add(out, file, file_width);
		}
		buffer_char(out, '\n');
		TRY(sink_flush_if_full(sink));
	}
	return NULL;
}

static struct tacho_error *add_table(const struct profile *profile, size_t event,
				     const struct report_options *options, struct sink *sink)
{
	uint64_t weight = profile->source->totals.by_event[event].weight;
	scoped_memory struct function_weight *rows = profile_weigh_functions(profile, event);

	if (!rows)
		return error_no_memory();
	size_t all = keep_at_least(rows, profile_function_count(profile), 0, weight);
	size_t shown = choose_rows(rows, all, options->table_limit, weight);

	TRY(add_rows(rows, shown, weight, options->width, sink));
	if (shown < all)
		buffer_printf(&sink->text, "\n%s more function%s; --percent-limit 0 lists all.\n",
			      grouped(all - shown).text, all - shown == 1 ? "" : "s");
	return NULL;
}

static void add_heading(const struct described_event *event, const struct sample_totals *totals,
			size_t width, struct buffer *out)
{
	columns_add(out, event->name, width / 3);
	buffer_printf(out, ": %s sample%s, ", grouped(totals->samples).text,
		      totals->samples == 1 ? "" : "s");
	if (event_is_clock(&event->attr))
		buffer_printf(out, "%s of CPU time\n", duration_text(totals->weight).text);
	else
		buffer_printf(out, "%s events\n", grouped(totals->weight).text);
	if (totals->truncated)
		buffer_printf(
			out,
			"%s of stacks are truncated: their outer callers are not in the totals.\n",
			share_text(totals->truncated, totals->with_user_stack).text);
	if (totals->samples && !(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		buffer_text(
			out,
			"No stacks were recorded, so totals leave out callees; record with -g.\n");
}

struct tacho_error *export_report(const struct profile *profile,
				  const struct report_options *options, struct sink *sink)
{
	const struct description *description = sample_source_description(profile->source);
	const struct recording_totals *totals = &profile->source->totals;
	struct buffer *out = &sink->text;

	if (totals->lost)
		buffer_printf(out, "%s samples (%s) were lost, so the shares may be skewed.\n",
			      grouped(totals->lost).text,
			      share_text(totals->lost, totals->lost + totals->all.samples).text);
	for (size_t event = 0; event < description->events.count; event++) {
		buffer_text(out, event ? "\n" : "");
		add_heading(&description->events.items[event], &totals->by_event[event],
			    options->width, out);
		if (!totals->by_event[event].samples)
			continue;
		buffer_char(out, '\n');
		TRY(add_table(profile, event, options, sink));
		if (options->tree != REPORT_NO_TREE)
			TRY(export_call_tree(profile, event, options->tree == REPORT_CALLEES_FIRST,
					     options->tree_limit, options->width, sink));
	}
	if (!totals->all.samples)
		buffer_text(out, "\nNothing was sampled. Record a longer run, or sample more often "
				 "with -F or -c.\n");
	return NULL;
}
