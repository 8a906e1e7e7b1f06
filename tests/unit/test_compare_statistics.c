/* The interval of a change keeps its promise on seeded data of several shapes. */
#include <math.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compare/limit.h"
#include "support/check.h"

enum {
	TRIALS = 1000,
	/* 1 in 20, and three standard deviations of so many trials. */
	MOST_MISSES = 70,
	LONGEST_TRIAL = 60
};

#define VALUES(...)                                        \
	((struct values){ (const double[]){ __VA_ARGS__ }, \
			  COUNT_OF(((const double[]){ __VA_ARGS__ })) })

typedef double shape(uint64_t *seed);

static double flat(uint64_t *seed)
{
	return (double)(1 + random_below(seed, 1000000)) / 1e6;
}

static double bell(uint64_t *seed)
{
	double sum = 94;

	for (int i = 0; i < 12; i++)
		sum += flat(seed);
	return sum;
}

static double long_tail(uint64_t *seed)
{
	return 100 + 1 / flat(seed);
}

static double two_humps(uint64_t *seed)
{
	double hump = random_below(seed, 4) ? 0 : 15;

	return hump + bell(seed);
}

static double few_values(uint64_t *seed)
{
	return (double)(100 + random_below(seed, 3));
}

static double mostly_zero(uint64_t *seed)
{
	return random_below(seed, 3) ? 0 : (double)random_below(seed, 4);
}

static struct change at_one_look(struct values before, struct values after)
{
	return change_between(before, after, ONE_LOOK);
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static struct change trial(shape *draw, uint64_t *seed, size_t runs, double factor)
{
	double before[LONGEST_TRIAL], after[LONGEST_TRIAL];

	for (size_t i = 0; i < runs; i++) {
		before[i] = draw(seed);
		after[i] = draw(seed) * factor;
	}
	qsort(before, runs, sizeof(*before), by_value);
	qsort(after, runs, sizeof(*after), by_value);
	return at_one_look((struct values){ before, runs }, (struct values){ after, runs });
}

TEST(equal_commands_are_rarely_called_different)
{
	shape *const shapes[] = { flat, bell, long_tail, two_humps, few_values, mostly_zero };
	const size_t sizes[] = { 4, 8, 20, 21, LONGEST_TRIAL };
	size_t all_misses = 0;
	uint64_t seed = 0;

	for (size_t kind = 0; kind < COUNT_OF(shapes) * COUNT_OF(sizes); kind++) {
		size_t misses = 0;

		for (int i = 0; i < TRIALS; i++) {
			struct change change = trial(shapes[kind / COUNT_OF(sizes)], &seed,
						     sizes[kind % COUNT_OF(sizes)], 1);

			misses +=
				change.verdict == VERDICT_LOWER || change.verdict == VERDICT_HIGHER;
		}
		assert_in_range(misses, 0, MOST_MISSES);
		all_misses += misses;
	}
	assert_in_range(all_misses, 1, COUNT_OF(shapes) * COUNT_OF(sizes) * TRIALS / 20);
}

TEST(a_real_change_is_found_and_covered)
{
	shape *const shapes[] = { bell, long_tail, two_humps, few_values };
	uint64_t seed = 0;

	for (size_t kind = 0; kind < 2 * COUNT_OF(shapes); kind++) {
		double truth = kind % 2 ? 0.125 : -0.125;
		size_t found = 0, misses = 0;

		for (int i = 0; i < TRIALS; i++) {
			struct change change = trial(shapes[kind / 2], &seed, 30, 1 + truth);

			found += change.verdict == (truth > 0 ? VERDICT_HIGHER : VERDICT_LOWER);
			misses += truth < change.low || truth > change.high;
		}
		assert_in_range(found, TRIALS * 9 / 10, TRIALS);
		assert_in_range(misses, 0, MOST_MISSES);
	}
}

/*
 * Measures as `compare --fail-above 25%` does. The values are times, and the clock ends the runs
 * after about 150 of each.
 */
static enum outcome gate(shape *draw, uint64_t *seed, double factor, enum looks looks)
{
	struct series series[2] = { 0 };
	struct contender contenders[] = { { .series = &series[0] }, { .series = &series[1] } };
	struct comparison comparison = { .contenders = { contenders, 2, 2 },
					 .limit = 0.25,
					 .looks = looks };
	enum outcome outcome = OUTCOME_UNDECIDED;
	double time_left = 150 * 105 * (1 + factor);

	for (size_t runs = 0; outcome == OUTCOME_UNDECIDED && time_left > 0;) {
		for (size_t look = next_look(runs); runs < look && time_left > 0; runs++) {
			double before = draw(seed), after = draw(seed) * factor;

			assert_ok(series_add(&series[0], before, TACHO_COUNT_EXACT));
			assert_ok(series_add(&series[1], after, TACHO_COUNT_EXACT));
			time_left -= before + after;
		}
		outcome = limit_outcome(&comparison);
	}
	series_deinit(&series[0]);
	series_deinit(&series[1]);
	return outcome;
}

/* A change of exactly the limit is the worst case: any verdict on it is luck. */
TEST(looking_again_makes_false_verdicts_no_likelier)
{
	shape *const shapes[] = { bell, long_tail, two_humps };
	size_t outcomes[MANY_LOOKS + 1][OUTCOME_ABOVE + 1] = { 0 };
	uint64_t seed = 0;

	for (size_t i = 0; i < TRIALS; i++)
		for (enum looks looks = ONE_LOOK; looks <= MANY_LOOKS; looks++)
			outcomes[looks][gate(shapes[i % COUNT_OF(shapes)], &seed, 1.25, looks)]++;
	assert_in_range(outcomes[MANY_LOOKS][OUTCOME_WITHIN], 1, TRIALS / 40);
	assert_in_range(outcomes[MANY_LOOKS][OUTCOME_ABOVE], 1, TRIALS / 40);
	/* The intervals for one look do not keep that promise. */
	assert_in_range(outcomes[ONE_LOOK][OUTCOME_WITHIN], 2 * TRIALS / 40, TRIALS);
}

TEST(more_runs_decide_a_change_near_the_limit)
{
	uint64_t seed = 0;

	for (int i = 0; i < 50; i++) {
		assert_int_equal(gate(two_humps, &seed, 1.22, MANY_LOOKS), OUTCOME_WITHIN);
		assert_int_equal(gate(two_humps, &seed, 1.28, MANY_LOOKS), OUTCOME_ABOVE);
	}
}

TEST(a_lower_bound_is_never_within_the_limit)
{
	struct series series[2] = { 0 };
	struct contender contenders[] = { { .series = &series[0] }, { .series = &series[1] } };
	struct comparison comparison = { .contenders = { contenders, 2, 2 } };

	for (int run = 0; run < 10; run++) {
		assert_ok(series_add(&series[0], 9, TACHO_COUNT_EXACT));
		assert_ok(series_add(&series[1], 1, run ? TACHO_COUNT_EXACT : TACHO_COUNT_PARTIAL));
	}
	assert_int_equal(limit_outcome(&comparison), OUTCOME_UNCOUNTED);
	series_deinit(&series[0]);
	series_deinit(&series[1]);
}

/* For five runs of each, the test rejects two inverted pairs but not three. */
TEST(the_bounds_are_the_third_ratios_from_each_end)
{
	struct change change = at_one_look(VALUES(1, 2, 4, 8, 16), VALUES(32, 33, 34, 35, 36));

	assert_true(change.low == 34.0 / 16 - 1 && change.high == 34 - 1);
	assert_true(change.estimate == 34.0 / 4 - 1);
}

TEST(too_few_runs_prove_nothing)
{
	assert_int_equal(at_one_look(VALUES(1), VALUES(9)).verdict, VERDICT_TOO_FEW_RUNS);
	assert_int_equal(at_one_look(VALUES(1, 1, 1), VALUES(9, 9, 9)).verdict,
			 VERDICT_TOO_FEW_RUNS);
	assert_int_equal(at_one_look(VALUES(1, 1, 1, 1), VALUES(9, 9, 9, 9)).verdict,
			 VERDICT_HIGHER);
}

TEST(zeros_and_ties)
{
	struct values zeros = VALUES(0, 0, 0, 0), threes = VALUES(3, 3, 3, 3);

	assert_int_equal(at_one_look(zeros, zeros).verdict, VERDICT_SAME);
	assert_int_equal(at_one_look(threes, threes).verdict, VERDICT_SAME);
	assert_true(isinf(at_one_look(zeros, threes).low));
	assert_true(at_one_look(threes, zeros).high == -1);
}

TEST(a_run_that_was_not_counted_is_no_zero)
{
	struct series series = { 0 };

	assert_ok(series_add(&series, 0, TACHO_COUNT_NOT_COUNTED));
	assert_int_equal(series_status(&series), TACHO_COUNT_NOT_COUNTED);
	assert_ok(series_add(&series, 9, TACHO_COUNT_EXACT));
	assert_ok(series_add(&series, 5, TACHO_COUNT_EXACT));
	assert_int_equal(series_status(&series), TACHO_COUNT_SCALED);
	assert_true(values_quantile(series_values(&series), 0.5) == 7);
	assert_true(values_spread(series_values(&series)) == 1);
	series_deinit(&series);
}

TEST(results_do_not_add_to_the_memory_of_a_command)
{
	struct series series = { 0 };
	int status;

	assert_ok(series_add(&series, 9, TACHO_COUNT_EXACT));
	pid_t child = fork();

	if (!child)
		_exit(msync(series.values.items, 1, MS_ASYNC) ? errno : 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(WEXITSTATUS(status), ENOMEM);
	series_deinit(&series);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_commands_are_rarely_called_different),
		cmocka_unit_test(a_real_change_is_found_and_covered),
		cmocka_unit_test(looking_again_makes_false_verdicts_no_likelier),
		cmocka_unit_test(more_runs_decide_a_change_near_the_limit),
		cmocka_unit_test(a_lower_bound_is_never_within_the_limit),
		cmocka_unit_test(the_bounds_are_the_third_ratios_from_each_end),
		cmocka_unit_test(too_few_runs_prove_nothing),
		cmocka_unit_test(zeros_and_ties),
		cmocka_unit_test(a_run_that_was_not_counted_is_no_zero),
		cmocka_unit_test(results_do_not_add_to_the_memory_of_a_command),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
