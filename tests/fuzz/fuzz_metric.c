/* The expressions of `stat --metric`. */
#include <math.h>

#include "base/numbers.h"
#include "base/scoped.h"
#include "stat/formula.h"
#include "target.h"

void fuzz_metric(struct cursor input)
{
	struct stat_column items[] = {
		{ .name = "page-faults", .event = 0, .scale = 1 },
		{ .name = "cycles:u", .event = 1, .scale = 1 },
		{ .name = "cpu/event=1/", .event = 2, .scale = 1e-6 },
		{ .name = "user_time", .source = FROM_USER_TIME, .scale = 1 },
	};
	struct tacho_count counts[] = { { .value = UINT64_MAX, .enabled_ns = 1 },
					{ .value = 0, .enabled_ns = 1 },
					{ .value = 7, .enabled_ns = 1 } };
	struct stat_columns columns = { .items = items, .count = COUNT_OF(items) };
	scoped(formula_deinit) struct formula formula = { 0 };
	scoped_memory char *text = text_of(input);
	double value;

	if (succeeds(formula_parse(&formula, text, &columns)) &&
	    formula_evaluate(&formula, &columns, &(struct stat_table){ .times.elapsed = 1000 },
			     &(struct stat_row){ .counts = counts }, &value))
		require(isfinite(value));
}
