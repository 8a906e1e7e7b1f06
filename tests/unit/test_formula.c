/* A user's own metrics, on made-up counts. */
#include "base/scoped.h"
#include "stat/formula.h"
#include "support/check.h"

TEST(an_event_is_that_of_the_rows_cgroup)
{
	scoped(stat_columns_deinit) struct stat_columns columns = { 0 };
	scoped(formula_deinit) struct formula formula = { 0 };
	struct tacho_count counts[] = { { .value = 3, .enabled_ns = 1 },
					{ .value = 5, .enabled_ns = 1 },
					{ .value = 7, .enabled_ns = 1 } };
	struct stat_table table = { .width = COUNT_OF(counts) };
	struct stat_row row = { .counts = counts };
	double value;

	assert_ok(stat_columns_add(&columns, "page-faults,page-faults,minor-faults"));
	assert_ok(stat_columns_assign_cgroups(&columns, "a,b,c"));
	assert_ok(formula_parse(&formula, "twice=2*page-faults", &columns));
	for (size_t i = 0; i < 2; i++) {
		row.cgroup = columns.items[i].cgroup;
		assert_true(formula_evaluate(&formula, &columns, &table, &row, &value));
		assert_int_equal((uint64_t)value, 2 * counts[i].value);
	}
	row.cgroup = columns.items[2].cgroup;
	assert_false(formula_evaluate(&formula, &columns, &table, &row, &value));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_event_is_that_of_the_rows_cgroup),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
