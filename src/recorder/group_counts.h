/* With :S, the last counts that each thread's samples brought, to take the next ones from. */
#pragma once

#include "process/table.h"

/* A zeroed one is empty. */
struct group_counts {
	struct map by_stream;
	size_t sweep_at;
};

void group_counts_deinit(struct group_counts *counts);
/*
 * One count for each member, 0 at first, for the caller to update; NULL when out of memory. The
 * sample's thread has counts of its own if `is_inherited`.
 */
uint64_t *group_counts_find(struct group_counts *counts, struct process_table *processes,
			    const struct tacho_record *sample, size_t members, bool is_inherited);
