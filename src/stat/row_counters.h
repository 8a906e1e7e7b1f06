/* The open counters of one run, read as the rows of a table. */
#pragma once

#include "event/planted.h"
#include "event/target.h"
#include "stat/stat.h"

struct row_counters {
	struct tacho_error *(*enable)(struct row_counters *counters, bool enabled);
	/* Brings the table up to date. It holds totals, and its rows are only ever appended to. */
	struct tacho_error *(*read)(struct row_counters *counters, struct stat_table *table);
	void (*close)(struct row_counters *counters);
	const struct tacho_events *opened;
};

/* Both set *out even if they fail. */
struct tacho_error *row_counters_by_place(const struct stat_options *options,
					  const struct tacho_target *target,
					  const struct planted_probes *probes,
					  struct row_counters **out);
struct tacho_error *row_counters_by_thread(const struct stat_options *options,
					   const struct tacho_target *target,
					   const struct planted_probes *probes,
					   struct row_counters **out);
