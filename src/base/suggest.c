/* Finds the word that a typo was meant to be, by edit distance. */
#include "base/suggest.h"

#include <ctype.h>
#include <string.h>

#include "base/numbers.h"

enum {
	LONGEST = sizeof(((struct suggestion *)0)->best) - 1
};

static size_t differ(char a, char b)
{
	return tolower((unsigned char)a) != tolower((unsigned char)b);
}

/* Swapping two neighbours counts as one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][LONGEST + 1] = { 0 };

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3],
		       *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			size_t gap = MIN(above[j], row[j - 1]) + 1;

			row[j] = MIN(gap, above[j - 1] + differ(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && !differ(a[i - 1], b[j - 2]) &&
			    !differ(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);

	if (typed_length > LONGEST || length > LONGEST)
		return;
	size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);

	if (distance > 1 + typed_length / 5 || distance >= length ||
	    (suggestion->best[0] && distance >= suggestion->distance))
		return;
	memcpy(suggestion->best, candidate, length + 1);
	suggestion->distance = distance;
}
