/* Which sections and rows a report lists, and in what order. */
#include "export/report.h"

enum {
	/* A short table has the top by self time, then the top of the others by total time. */
	ROWS_BY_SELF = 20,
	ROWS_BY_TOTAL = 10,
};

struct ordering {
	const struct profile *profile;
	uint64_t keys;
	bool by_total;
};

bool report_has_section(const struct profile *profile, const struct section *section)
{
	const struct perf_event_attr *attr = &section->event->attr;

	return section->totals.whole_samples || profile->sections.count == 1 ||
	       section_has_waits(section) || attr->type != PERF_TYPE_SOFTWARE ||
	       attr->config != PERF_COUNT_SW_DUMMY;
}

const char *report_unit(const struct section *section)
{
	return section_is_in_nanoseconds(section) ? "nanoseconds"
	       : section_has_periods(section)	  ? "events"
						  : "samples";
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	const struct origin *origins = ordering->profile->origins.items;
	const struct place *places = ordering->profile->places.items;
	const struct row *a = left, *b = right;
	int by_total = COMPARE(b->total.weight, a->total.weight);

	return (ordering->by_total ? by_total : 0) ?: COMPARE(b->self.weight, a->self.weight) ?: by_total ?:
		keys_compare(ordering->keys, &origins[a->origin], &places[a->place],
			     &origins[b->origin], &places[b->place]);
}

/*
 * Every wait passes through the same dozen functions of the kernel, and nearly every sample through
 * those that lead to main(). They would fill the table.
 */
static size_t keep_telling(struct row *rows, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (rows[i].parked <= rows[i].total.weight / 2 && !row_leads_to_main(&rows[i]))
			rows[kept++] = rows[i];
	return kept;
}

static size_t keep_at_least(struct row *rows, size_t count, double limit, uint64_t weight,
			    bool by_self)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct amount *amount = by_self ? &rows[i].self : &rows[i].total;

		if (amount->samples && percent(amount->weight, weight) >= limit)
			rows[kept++] = rows[i];
	}
	return kept;
}

/* A short run has many functions of one sample, which say less than the hot one's callers. */
static bool is_hot_itself(const struct row *row, uint64_t weight)
{
	return percent(row->self.weight, weight) >= (row->self.samples > 1 ? 0.1 : 1);
}

static size_t shorten(struct row *rows, size_t count, uint64_t weight, struct ordering ordering)
{
	size_t by_self = 0;

	while (!ordering.by_total && by_self < MIN(count, ROWS_BY_SELF) &&
	       is_hot_itself(&rows[by_self], weight))
		by_self++;
	size_t most = ordering.by_total ? ROWS_BY_SELF + ROWS_BY_TOTAL
					: MAX(by_self + ROWS_BY_TOTAL, ROWS_BY_SELF);

	count = by_self + keep_telling(rows + by_self, count - by_self);
	ordering.by_total = true;
	qsort_r(rows + by_self, count - by_self, sizeof(*rows), compare_rows, &ordering);
	return MIN(count, most);
}

struct tacho_error *report_choose_rows(const struct profile *profile, const struct section *section,
				       const struct report_options *options, struct rows *rows,
				       size_t *shown)
{
	scoped(classes_deinit) struct classes classes = { 0 };
	struct ordering ordering = { profile, options->keys.set,
				     options->order == REPORT_BY_TOTAL };
	bool self_only = options->order == REPORT_SELF_ONLY;
	uint64_t whole = section->totals.whole_weight;

	*shown = 0;
	if (!classes_init(&classes, profile, options->keys.set))
		return error_no_memory();
	classes_follow_filter(&classes, profile);
	TRY(profile_weigh(profile, section, &classes, rows));
	rows->count = keep_at_least(rows->items, rows->count, 0, whole, self_only);
	*shown = keep_at_least(rows->items, rows->count, options->limit, whole, self_only);
	if (!*shown)
		return NULL;
	qsort_r(rows->items, *shown, sizeof(*rows->items), compare_rows, &ordering);
	if (options->limit < 0)
		*shown = self_only ? MIN(*shown, ROWS_BY_SELF + ROWS_BY_TOTAL)
				   : shorten(rows->items, *shown, section->totals.weight, ordering);
	return NULL;
}
