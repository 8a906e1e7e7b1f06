/* The mean of several runs, and how far it can be trusted. */
#pragma once

#include "base/map.h"
#include "stat/table.h"

/* By Welford's method. */
struct running_mean {
	double count, mean, squares;
};

struct cell_mean {
	struct running_mean value;
	struct tacho_count sum;
	uint64_t uncounted_runs;
};

/* Zero all but mean.width to start. */
struct repeats {
	struct stat_table mean;
	struct map row_by_key;		 /* the index plus 1 */
	ARRAY(struct cell_mean *) cells; /* by row, then by event */
	struct running_mean elapsed, user, system;
};

/* If `ids_differ` from run to run, threads are matched by their name and their order. */
struct tacho_error *repeats_add(struct repeats *repeats, const struct stat_table *run,
				bool ids_differ);
void repeats_deinit(struct repeats *repeats);
