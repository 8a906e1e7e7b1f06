/* Lists of CPUs. */
#include "support/check.h"
#include "system/cpus.h"

TEST(numbers_and_ranges)
{
	static const int expected[] = { 0, 2, 3, 63, 64, CPU_LIMIT - 1, -1 };
	struct cpus cpus;
	int cpu = -1;

	assert_ok(cpus_parse("63-64,0,2-3,3,8191", &cpus));
	assert_int_equal(cpus_count(&cpus), 6);
	for (size_t i = 0; i < COUNT_OF(expected); i++)
		assert_int_equal(cpu = cpus_next(&cpus, cpu), expected[i]);
	assert_ok(cpus_parse("", &cpus));
	assert_int_equal(cpus_count(&cpus), 0);
}

TEST(malformed_lists)
{
	static const char *const lists[] = { "x",   "-1",   "1-",     "3-2",	   "1,,2",
					     "1 2", "8192", "0-8192", "4294967297" };

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		assert_fails(cpus_parse(lists[i], &(struct cpus){ 0 }), EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_and_ranges),
		cmocka_unit_test(malformed_lists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
