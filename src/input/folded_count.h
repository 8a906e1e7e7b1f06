/* The count at the end of a folded stack, which may have a fraction or an exponent. */
#pragma once

#include "input/span.h"

enum {
	/* The least number that has so many, which are precision enough. */
	SIX_DIGITS = 100000
};

/* Its value is digits * 10^exponent. */
struct folded_count {
	uint64_t digits;
	int exponent;
};

/* Whether a line ends in anything like a number, even one that cannot be read. */
bool folded_has_count(struct span line);
/* False for a sign, for grouped digits, and for a value past 64 bits. */
bool folded_count_parse(struct span word, struct folded_count *out);

/* What some counts need in order to become whole. A zeroed one has seen none. */
struct count_survey {
	int decimals;
	double least, total;
};

void count_survey_add(struct count_survey *survey, struct folded_count count);
/* The power of ten to multiply by: enough for every count, or for six digits of the least. */
int count_survey_scale(const struct count_survey *survey);
/*
 * Multiplies by 10^scale; false if that does not fit. What remains of the fraction is the chance of
 * rounding up, drawn from `seed`, so that many small counts keep their share.
 */
bool folded_count_scale(struct folded_count count, int scale, uint64_t seed, uint64_t *out);
