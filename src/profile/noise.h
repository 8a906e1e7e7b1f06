/* Whether two sampled amounts differ by more than sampling would make them. */
#pragma once

#include "profile/tree.h"

/* The chance of any false finding that a whole comparison allows. */
#define NOISE_LEVEL 0.05

struct noise_test {
	double chance;	     /* of a difference as large, if there is none in truth */
	double least_chance; /* that so many samples could give */
	bool is_beyond_noise;
};

/* The periods are each recording's usual weight of a sample, and are more than 0. */
struct noise_test noise_test(const struct amount *a, double a_period, const struct amount *b,
			     double b_period);
/* Judges tests together, by Holm's method, and reorders them. */
void noise_judge(struct noise_test **tests, size_t count);
