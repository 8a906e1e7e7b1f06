/* The report as text. */
#include "export/report.h"

#include "base/scoped.h"
#include "base/text.h"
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

/* Every wait passes through the same dozen functions of the kernel, which would fill the table. */
static size_t keep_unparked(struct function_weight *rows, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (rows[i].parked <= rows[i].total / 2)
			rows[kept++] = rows[i];
	return kept;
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
	count = by_self + keep_unparked(rows + by_self, count - by_self);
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

static struct tacho_error *add_table(const struct profile *profile, const struct section *section,
				     const struct report_options *options, struct sink *sink)
{
	uint64_t weight = section->totals.weight;
	scoped_memory struct function_weight *rows = profile_weigh_functions(profile, section);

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

static void add_count(struct buffer *out, uint64_t count, const char *noun)
{
	buffer_printf(out, "%s %s%s", grouped(count).text, noun, count == 1 ? "" : "s");
}

static void add_event_line(const struct section *section, size_t width, struct buffer *out)
{
	const struct sample_totals *totals = &section->totals;

	columns_add(out, section->event->name, width / 3);
	buffer_text(out, ": ");
	add_count(out, totals->samples, "sample");
	if (event_is_clock(&section->event->attr))
		buffer_printf(out, ", %s of %s\n", duration_text(totals->weight).text,
			      same_string(section->event->name, WALL_CLOCK_NAME)
				      ? "the threads' time"
				      : "CPU time");
	else
		buffer_printf(out, ", %s events\n", grouped(totals->weight).text);
}

static void add_time(struct buffer *out, const struct section *section, const char *state,
		     uint64_t time)
{
	buffer_printf(out, "%7s  %-8s  %s\n", share_text(time, section->totals.weight).text, state,
		      duration_text(time).text);
}

static void add_wait_lines(const struct section *section, size_t width, struct buffer *out)
{
	const struct sample_totals *totals = &section->totals;
	uint64_t waiting = section->blocked_time + section->runnable_time;

	if (event_is_clock(&section->event->attr)) {
		columns_add(out, section->event->name, width / 3);
		buffer_text(out, ": ");
		add_count(out, totals->samples - section->waits, "sample");
		buffer_text(out, " and ");
	} else {
		buffer_text(out, "Off the CPU: ");
	}
	add_count(out, section->waits, "wait");
	buffer_printf(out, ", %s in all\n", duration_text(totals->weight).text);
	if (event_is_clock(&section->event->attr))
		add_time(out, section, "on CPU", totals->weight - waiting);
	if (section->has_blocked)
		add_time(out, section, "blocked", section->blocked_time);
	if (section->has_runnable)
		add_time(out, section, "runnable", section->runnable_time);
	if (totals->weight_without_frames == waiting && waiting)
		buffer_text(out, "The waits have no stacks, so no function includes them; record "
				 "as root.\n");
	else if (totals->weight_without_frames)
		buffer_printf(out, "%s of the waiting has no stack, so no function includes it.\n",
			      share_text(totals->weight_without_frames, waiting).text);
}

static void add_heading(const struct section *section, size_t width, struct buffer *out)
{
	const struct described_event *event = section->event;
	const struct sample_totals *totals = &section->totals;

	(section_has_waits(section) ? add_wait_lines : add_event_line)(section, width, out);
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
	const struct recording_totals *totals = &profile->source->totals;
	struct buffer *out = &sink->text;

	if (totals->lost)
		buffer_printf(out, "%s samples (%s) were lost, so the shares may be skewed.\n",
			      grouped(totals->lost).text,
			      share_text(totals->lost, totals->lost + totals->all.samples).text);
	array_each(section, &profile->sections) {
		buffer_text(out, section == profile->sections.items ? "" : "\n");
		add_heading(section, options->width, out);
		if (!section->totals.samples)
			continue;
		buffer_char(out, '\n');
		TRY(add_table(profile, section, options, sink));
		if (options->tree != REPORT_NO_TREE)
			TRY(export_call_tree(profile, section,
					     options->tree == REPORT_CALLEES_FIRST,
					     options->tree_limit, options->width, sink));
	}
	if (!totals->all.samples)
		buffer_text(out, "\nNothing was sampled. Record a longer run, or sample more often "
				 "with -F or -c.\n");
	return NULL;
}
