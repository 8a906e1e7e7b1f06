/*
 * Two Poisson counts of equal true weight, given their sum, split binomially in the inverse ratio
 * of their periods. The test of that is exact, however few the samples.
 */
#include "profile/noise.h"

#include <math.h>

/* The chance of `hits` or more in `trials`, where that is at least what is expected. */
static double upper_tail(double hits, double trials, double odds_for, double odds_against)
{
	double all = odds_for + odds_against, spread = sqrt(trials * odds_for * odds_against) / all;
	int sign;

	/* The sum would be long, and the logarithms lose their digits. */
	if (trials > 1e9 || spread > 1000)
		return erfc((hits - 0.5 - trials * odds_for / all) / spread / M_SQRT2) / 2;
	double term = exp(lgamma_r(trials + 1, &sign) - lgamma_r(hits + 1, &sign) -
			  lgamma_r(trials - hits + 1, &sign) + hits * log(odds_for / all) +
			  (trials - hits) * log(odds_against / all));
	double sum = 0;

	while (term > sum * 1e-12) {
		sum += term;
		term *= (trials - hits) / (hits + 1) * odds_for / odds_against;
		hits++;
	}
	return sum;
}

/*
 * Samples of unequal weight count as fewer and heavier ones with the same sum and variance. Gives
 * by how much they are heavier than usual; light ones, as a frequency gives at first, prove
 * nothing.
 */
static double heaviness(const struct amount *amount, double period)
{
	return amount->weight ? fmax(amount->squares / (double)amount->weight / period, 1) : 1;
}

struct noise_test noise_test(const struct amount *a, double a_period, const struct amount *b,
			     double b_period)
{
	double a_factor = heaviness(a, a_period), b_factor = heaviness(b, b_period);

	a_period *= a->weight ? a_factor : b_factor;
	b_period *= b->weight ? b_factor : a_factor;
	double a_count = round((double)a->weight / a_period);
	double b_count = round((double)b->weight / b_period), count = a_count + b_count;
	double tail = a_count * a_period >= b_count * b_period
			      ? upper_tail(a_count, count, b_period, a_period)
			      : upper_tail(b_count, count, a_period, b_period);

	return (struct noise_test){
		.chance = fmin(2 * tail, 1),
		.least_chance = 2 * pow(fmin(a_period, b_period) / (a_period + b_period), count),
	};
}

static int compare_chances(const void *left, const void *right)
{
	const struct noise_test *const *a = left, *const *b = right;

	return COMPARE((*a)->chance, (*b)->chance);
}

void noise_judge(struct noise_test **tests, size_t count)
{
	size_t kept = 0;

	/* Most functions have too few samples to show anything, and would only raise the bar. */
	for (size_t i = 0; i < count; i++)
		if (tests[i]->least_chance <= NOISE_LEVEL)
			tests[kept++] = tests[i];
	if (kept)
		qsort(tests, kept, sizeof(*tests), compare_chances);
	for (size_t i = 0; i < kept && tests[i]->chance * (double)(kept - i) <= NOISE_LEVEL; i++)
		tests[i]->is_beyond_noise = true;
}
