/* Finds the word that a typo was meant to be. */
#pragma once

#include <stddef.h>

struct suggestion {
	const char *typed;
	char best[96]; /* "" until a candidate is close enough */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
