/* The sizes of the rings and of the stack copy, for many machines and budgets. */
#include "recorder/ring_plan.h"
#include "support/check.h"

static void check_plan(const struct ring_needs *needs)
{
	struct ring_plan plan = ring_plan_make(needs);

	assert_in_range(ring_plan_bytes(&plan, needs), 1, needs->budget);
	assert_int_equal(plan.sample_ring, round_up_to_power_of_two(plan.sample_ring));
	assert_int_equal(plan.sideband_ring, round_up_to_power_of_two(plan.sideband_ring));
	assert_true(MIN(plan.sample_ring, plan.sideband_ring) >= needs->page_size);
	assert_in_range(plan.wakeup_bytes, 1, plan.sample_ring / 2);
	assert_int_equal(plan.stack_copy % 8, 0);
	if (needs->copies_stacks)
		assert_in_range(plan.stack_copy, 4 * KIB,
				MIN(plan.sample_ring / 4, LARGEST_STACK_COPY));
	else
		assert_int_equal(plan.stack_copy, 0);
}

TEST(every_plan_fits_its_budget)
{
	static const uint64_t rates[] = { 0, 1, 999, 4000, 100000 };
	static const size_t page_sizes[] = { 4 * KIB, 16 * KIB, 64 * KIB };
	uint64_t seed = 0;

	for (int round = 0; round < 100000; round++) {
		struct ring_needs needs = {
			.rate = rates[random_below(&seed, COUNT_OF(rates))],
			.copies_stacks = round % 4,
			.cpus = 1 + random_below(&seed, BIT(random_below(&seed, 13))),
			.page_size = page_sizes[random_below(&seed, COUNT_OF(page_sizes))],
		};

		/* From the least that the smallest rings need. */
		needs.budget = needs.cpus * (48 * KIB + 5 * needs.page_size) +
			       random_below(&seed, BIT(random_below(&seed, 40)));
		check_plan(&needs);
	}
}

static const struct ring_needs usual = {
	.rate = 999, .copies_stacks = true, .budget = UINT64_MAX, .cpus = 8, .page_size = 4 * KIB
};

TEST(only_a_small_budget_shortens_the_copy)
{
	struct ring_needs needs = usual;
	struct ring_plan plan = ring_plan_make(&needs);

	assert_true(!plan.is_tight && plan.stack_copy == LARGEST_STACK_COPY);
	needs.budget = needs.cpus * 516 * KIB + 64 * KIB;
	plan = ring_plan_make(&needs);
	assert_true(plan.is_tight && plan.stack_copy < LARGEST_STACK_COPY);
}

TEST(the_choices_of_the_user_are_kept)
{
	struct ring_needs needs = usual;

	needs.ring_size = 128 * KIB;
	needs.stack_copy = 16 * KIB;
	assert_int_equal(ring_plan_make(&needs).sample_ring, 128 * KIB);
	assert_int_equal(ring_plan_make(&needs).stack_copy, 16 * KIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_plan_fits_its_budget),
		cmocka_unit_test(only_a_small_budget_shortens_the_copy),
		cmocka_unit_test(the_choices_of_the_user_are_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
