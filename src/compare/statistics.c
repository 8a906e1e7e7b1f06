/* Medians, and the change between two sets of measurements. */
#include "compare/statistics.h"

#include <math.h>

#include "base/numbers.h"

enum {
	MOST_PAIRS_FOR_EXACT_TEST = 400,
	MOST_LOOKS = 16
};

_Static_assert(FEWEST_RUNS_FOR_MANY_LOOKS << (MOST_LOOKS - 1) >= MOST_RUNS, "runs double");

/* The chance of each side of an interval to be wrong. */
static const struct tail {
	int64_t odds;
	double normal_start; /* in standard deviations */
} tails[] = {
	[ONE_LOOK] = { 40, 1.959964 },
	[MANY_LOOKS] = { 40L * MOST_LOOKS, 2.955167 },
};

/* Doubles that are not negative have the same order as their bits. */
union ordered {
	double value;
	uint64_t bits;
};

double values_quantile(struct values values, double fraction)
{
	double place = fraction * (double)(values.count - 1);
	size_t below = (size_t)place, above = MIN(below + 1, values.count - 1);

	return values.items[below] +
	       (place - (double)below) * (values.items[above] - values.items[below]);
}

double values_spread(struct values values)
{
	return (values_quantile(values, 0.75) - values_quantile(values, 0.25)) / 2;
}

static double ratio(double before, double after)
{
	if (before == 0)
		return after == 0 ? 1 : INFINITY;
	return after / before;
}

static uint64_t count_ratios_up_to(struct values before, struct values after, double limit)
{
	uint64_t total = 0;
	size_t within = 0;

	for (size_t i = 0; i < before.count; i++) {
		while (within < after.count && ratio(before.items[i], after.items[within]) <= limit)
			within++;
		total += within;
	}
	return total;
}

/* Ranks start at 1. It bisects, as the pairs may be too many to list. */
static double ratio_of_rank(struct values before, struct values after, uint64_t rank)
{
	union ordered low = { .value = 0 }, high = { .value = INFINITY };

	while (low.bits < high.bits) {
		union ordered middle = { .bits = low.bits + (high.bits - low.bits) / 2 };

		if (count_ratios_up_to(before, after, middle.value) >= rank)
			high = middle;
		else
			low.bits = middle.bits + 1;
	}
	return low.value;
}

/* The orders in which u pairs are inverted are the coefficients of a Gaussian binomial. */
static uint64_t exact_bound_rank(size_t n, size_t m, int64_t odds)
{
	int64_t orders[MOST_PAIRS_FOR_EXACT_TEST + 1] = { 1 }, total = 0;
	size_t pairs = n * m, rank = 0;

	for (size_t i = 1; i <= n; i++) {
		for (size_t u = pairs; u >= m + i; u--)
			orders[u] -= orders[u - m - i];
		for (size_t u = i; u <= pairs; u++)
			orders[u] += orders[u - i];
	}
	for (size_t u = 0; u <= pairs; u++)
		total += orders[u];
	for (int64_t tail = orders[0]; rank < pairs && tail * odds <= total;)
		tail += orders[++rank];
	return rank;
}

/* By the normal distribution, whose tails are a little heavier than the true ones. */
static uint64_t approximate_bound_rank(size_t n, size_t m, double tail_start)
{
	double pairs = (double)n * (double)m, variance = pairs * (double)(n + m + 1) / 12;

	for (uint64_t rank = n * m / 2; rank; rank--) {
		double distance = pairs / 2 - ((double)rank - 0.5);

		if (distance * distance >= tail_start * tail_start * variance)
			return rank;
	}
	return 0;
}

static enum verdict verdict_on(double low, double high)
{
	if (low > 0)
		return VERDICT_HIGHER;
	if (high < 0)
		return VERDICT_LOWER;
	return low == high ? VERDICT_SAME : VERDICT_NOISE;
}

struct change change_between(struct values before, struct values after, enum looks looks)
{
	const struct tail *tail = &tails[looks];
	uint64_t pairs = before.count * after.count;
	uint64_t bound =
		pairs <= MOST_PAIRS_FOR_EXACT_TEST
			? exact_bound_rank(before.count, after.count, tail->odds)
			: approximate_bound_rank(before.count, after.count, tail->normal_start);
	double middle_two = ratio_of_rank(before, after, (pairs + 1) / 2) +
			    ratio_of_rank(before, after, pairs / 2 + 1);
	struct change change = { middle_two / 2 - 1, -1, INFINITY, VERDICT_TOO_FEW_RUNS };

	if (bound) {
		change.low = ratio_of_rank(before, after, bound) - 1;
		change.high = ratio_of_rank(before, after, pairs + 1 - bound) - 1;
		change.verdict = verdict_on(change.low, change.high);
	}
	return change;
}

size_t next_look(size_t runs)
{
	return MIN(MAX(2 * runs, FEWEST_RUNS_FOR_MANY_LOOKS), MOST_RUNS);
}
