/* The open counters of one run, read as the rows of a table. */
#pragma once

#include "event/target.h"
#include "stat/stat.h"

struct tally {
	struct tacho_error *(*enable)(struct tally *tally, bool enabled);
	/* Brings the table up to date. It holds totals, and its rows are only ever appended to. */
	struct tacho_error *(*read)(struct tally *tally, struct stat_table *table);
	void (*close)(struct tally *tally);
	const struct tacho_events *opened;
};

/* Both set *out even if they fail. */
struct tacho_error *tally_by_place(const struct stat_options *options,
				   const struct tacho_target *target, struct tally **out);
struct tacho_error *tally_by_thread(const struct stat_options *options,
				    const struct tacho_target *target, struct tally **out);
