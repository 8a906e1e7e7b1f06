/* The built-in metrics. */
#include "stat/metrics.h"

#include "base/text.h"

/* Stand-ins for a generic event's name. */
#define CLOCK "clock"
#define ELAPSED "elapsed"
#define STALLS "stalled-cycles-"
#define ALL_SLOTS "all slots"

#define MISSES(event, accesses, unit)                 \
	{                                             \
		event, event, accesses, unit, 2, true \
	}

#define SHARE(event, unit)                             \
	{                                              \
		event, event, ALL_SLOTS, unit, 1, true \
	}

static const struct {
	const char *shown_with, *above, *below, *unit;
	int decimals;
	bool is_percentage;
} ratios[] = {
	{ CLOCK, CLOCK, ELAPSED, "CPUs utilized", 3, false },
	{ "cycles", "cycles", CLOCK, "GHz", 3, false },
	{ "instructions", "instructions", "cycles", "insn per cycle", 2, false },
	{ "instructions", STALLS, "instructions", "stalled cycles per insn", 2, false },
	MISSES("stalled-cycles-frontend", "cycles", "frontend cycles idle"),
	MISSES("stalled-cycles-backend", "cycles", "backend cycles idle"),
	MISSES("branch-misses", "branches", "of all branches"),
	MISSES("cache-misses", "cache-references", "of all cache refs"),
	MISSES("L1-dcache-load-misses", "L1-dcache-loads", "of all L1-dcache accesses"),
	MISSES("L1-icache-load-misses", "L1-icache-loads", "of all L1-icache accesses"),
	MISSES("LLC-load-misses", "LLC-loads", "of all LL-cache accesses"),
	MISSES("dTLB-load-misses", "dTLB-loads", "of all dTLB cache accesses"),
	MISSES("iTLB-load-misses", "iTLB-loads", "of all iTLB cache accesses"),
	SHARE(TOPDOWN_RETIRING, "retiring"),
	SHARE(TOPDOWN_BAD_SPECULATION, "bad speculation"),
	SHARE(TOPDOWN_FRONTEND, "frontend bound"),
	SHARE(TOPDOWN_BACKEND, "backend bound"),
};

struct context {
	const struct stat_columns *columns;
	const struct stat_table *table;
	const struct stat_row *row;
	const struct stat_column *column;
};

static bool is_clock(const struct stat_column *column)
{
	return same_string(column->generic_name, "task-clock") ||
	       same_string(column->generic_name, "cpu-clock");
}

/* Negative if the row does not have it. Clocks pair with events of any mode. */
static double operand(const struct context *context, const char *name)
{
	bool wants_clock = same_string(name, CLOCK), wants_stalls = same_string(name, STALLS);
	double found = -1;

	if (same_string(name, ELAPSED))
		return (double)context->table->times.elapsed;
	array_each(other, context->columns) {
		bool matches =
			wants_clock
				? is_clock(other)
				: other->modes == context->column->modes &&
					  other->core_types == context->column->core_types &&
					  (wants_stalls ? starts_with(other->generic_name, name)
							: same_string(other->generic_name, name));

		if (!matches || !stat_row_has(context->row, other))
			continue;
		struct tacho_count count = stat_cell(context->table, context->row, other);

		if (stat_count_has_value(&count) && (found < 0 || other == context->column ||
						     (wants_stalls && (double)count.value > found)))
			found = (double)count.value;
	}
	return found;
}

/* The small cores of a hybrid machine have no event for all slots, so it is the shares' sum. */
static double divisor(const struct context *context, const char *name)
{
	double sum = 0;

	if (!same_string(name, ALL_SLOTS))
		return operand(context, name);
	for (size_t i = 0; i < COUNT_OF(ratios); i++) {
		double part = same_string(ratios[i].below, ALL_SLOTS)
				      ? operand(context, ratios[i].above)
				      : 0;

		if (part < 0)
			return -1;
		sum += part;
	}
	return sum;
}

static size_t rate_of(const struct context *context, uint64_t count, struct stat_metric *out)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	double nanoseconds = operand(context, CLOCK);

	if (nanoseconds <= 0)
		return 0;
	*out = (struct stat_metric){ 1e9 * (double)count * context->column->scale / nanoseconds,
				     units[0], 3, false };
	for (size_t i = 1; i < COUNT_OF(units) && out->value >= 1000; i++)
		*out = (struct stat_metric){ out->value / 1000, units[i], 3, false };
	return 1;
}

size_t metrics_of(const struct stat_columns *columns, const struct stat_table *table,
		  const struct stat_row *row, const struct stat_column *column,
		  struct stat_metric out[MOST_METRICS])
{
	struct context context = { columns, table, row, column };
	struct tacho_count count = stat_cell(table, row, column);
	const char *name = is_clock(column) ? CLOCK : column->generic_name;
	bool has_ratio = false;
	size_t found = 0;

	if (!stat_count_has_value(&count))
		return 0;
	for (size_t i = 0; i < COUNT_OF(ratios); i++) {
		if (!same_string(ratios[i].shown_with, name))
			continue;
		double above = operand(&context, ratios[i].above),
		       below = divisor(&context, ratios[i].below);

		has_ratio = true;
		if (above >= 0 && below > 0)
			out[found++] = (struct stat_metric){ (ratios[i].is_percentage ? 100 : 1) *
								     above / below,
							     ratios[i].unit, ratios[i].decimals,
							     ratios[i].is_percentage };
	}
	return has_ratio ? found : rate_of(&context, count.value, out);
}
