/* Medians, and the change between two sets of measurements, whatever their distribution. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* With fewer runs of each command, no order of the results is rarer than 1 in 20. */
enum {
	FEWEST_RUNS_TO_TELL = 4,
	FEWEST_RUNS_FOR_MANY_LOOKS = 6,
	MOST_RUNS = 100000
};

/*
 * How often the results may be looked at, to see whether to stop. Each look is another chance to be
 * wrong, so many looks share the one chance in 20 equally. Whichever is the last, its interval then
 * has at least 95% confidence.
 */
enum looks {
	ONE_LOOK,
	MANY_LOOKS /* after as many runs as next_look() says, and when time is up */
};

/* Sorted, finite and not negative. There is at least one. */
struct values {
	const double *items;
	size_t count;
};

enum verdict {
	VERDICT_TOO_FEW_RUNS, /* there is no interval */
	VERDICT_NOISE,	      /* the interval includes no change */
	VERDICT_SAME,	      /* and nothing else */
	VERDICT_LOWER,
	VERDICT_HIGHER
};

/* As fractions: 0.05 is 5% more. A rise from zero is infinite. */
struct change {
	double estimate;
	double low, high; /* the 95% confidence interval */
	enum verdict verdict;
};

double values_quantile(struct values values, double fraction);
/* Half the width of the middle half. */
double values_spread(struct values values);
/*
 * The Hodges-Lehmann estimate: the median of the ratios of every pair, within the ratios that a
 * Mann-Whitney test would not reject. Ties only make the interval safer.
 */
struct change change_between(struct values before, struct values after, enum looks looks);
/* How many runs there must be before the look that follows one after `runs`. */
size_t next_look(size_t runs);
