/* Counts by row and event: a row is the whole target, a group of CPUs or a thread. */
#pragma once

#include <tacho/counters.h>

#include "stat/columns.h"

enum aggregation {
	BY_TOTAL,
	BY_CPU,
	BY_CORE,
	BY_DIE,
	BY_SOCKET,
	BY_NODE,
	BY_THREAD
};

struct stat_row {
	char name[32]; /* of the thread or the group of CPUs */
	int id;	       /* the thread's or the CPU's */
	int cpus;
	const char *cgroup;	    /* interned; NULL for none */
	bool is_inexact;	    /* a thread that was counted for only part of its time */
	struct tacho_count *counts; /* by event */
	double *errors; /* over several runs, each mean's standard error in percent; else NULL */
};

struct stat_times {
	uint64_t elapsed, user, system;
	double errors[FROM_SYSTEM_TIME + 1];
	bool has_usage; /* of a command that has ended */
};

/* Zero all but `width`, the number of events, to start. */
struct stat_table {
	size_t width;
	ARRAY(struct stat_row) rows;
	struct stat_times times;
	uint64_t runs;
	uint64_t timestamp; /* of an interval's end; 0 for the whole */
};

void stat_table_deinit(struct stat_table *table);
/* Appends a row like `model` with zero counts, and gives it; NULL when out of memory. */
struct stat_row *stat_table_add(struct stat_table *table, struct stat_row model);
/*
 * Makes `interval` what happened between `before` and `now`, then `before` a copy of `now`. Rows
 * are only ever appended to the three.
 */
struct tacho_error *stat_table_advance(struct stat_table *before, const struct stat_table *now,
				       struct stat_table *interval);
/* A column's count, whatever its source. */
struct tacho_count stat_cell(const struct stat_table *table, const struct stat_row *row,
			     const struct stat_column *column);

static inline bool stat_count_has_value(const struct tacho_count *count)
{
	return count->status != TACHO_COUNT_NOT_COUNTED && count->status != TACHO_COUNT_UNSUPPORTED;
}

static inline bool stat_row_has(const struct stat_row *row, const struct stat_column *column)
{
	return row->cgroup == stat_column_cgroup(column);
}
