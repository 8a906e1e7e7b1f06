/* Whether the commands of a comparison keep within its limit. */
#pragma once

#include "compare/comparison.h"

/* Of several commands' outcomes, the one that comes last here is that of the whole. */
enum outcome {
	OUTCOME_WITHIN,	   /* the whole interval is at or below the limit */
	OUTCOME_UNCOUNTED, /* there is no interval, and more runs would give none */
	OUTCOME_UNDECIDED, /* more runs may tell */
	OUTCOME_ABOVE
};

/* Of any command but the first. */
enum outcome limit_outcome_of(const struct comparison *comparison,
			      const struct contender *contender);
enum outcome limit_outcome(const struct comparison *comparison);
/* Names the command that gave the whole its outcome. NULL if all are within the limit. */
struct tacho_error *limit_explain(const struct comparison *comparison);
