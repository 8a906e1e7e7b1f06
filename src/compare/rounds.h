/* Runs the commands of a comparison in turn, and measures each run. */
#pragma once

#include "base/notice.h"
#include "compare/comparison.h"

struct round_options {
	uint64_t runs; /* of each command; 0 for as many as fit in a few seconds */
	uint64_t warmup;
	/* With MANY_LOOKS: until when more runs are made while the outcome is undecided. */
	uint64_t time_limit_ns;
	/* Called between runs, if it is not NULL. `done` goes from 0 to 1. */
	void (*show_progress)(void *context, bool is_warmup, double done);
	void *context;
	const struct notices *notices;
};

/* Call it once. To be interrupted is an error only if too little was measured by then. */
struct tacho_error *rounds_run(struct comparison *comparison, const struct round_options *options);
