/* The threads that are counted one by one: who descends from whom, and what each has counted. */
#pragma once

#include <pthread.h>

#include "stat/heirs.h"
#include "stat/stat.h"

struct counted_thread;

/* Its owner sets the options, the width and the lock, and opens the founders' counters. */
struct roster {
	const struct stat_options *options;
	struct tacho_counters *founders;
	size_t founder_count, width;
	pthread_mutex_t lock; /* for the rest */
	bool is_enabled, kernel_reports_totals;
	ARRAY(struct counted_thread) threads;
	struct map thread_by_tid; /* the index plus 1 */
	struct tacho_error *failure;
};

void roster_deinit(struct roster *roster);

/* These two are for when no heirs are being listened for. */
struct tacho_error *roster_add_founders(struct roster *roster, bool misses_threads);
/* Counts those of the target's threads that are new, from now on. */
struct tacho_error *roster_add_found(struct roster *roster, const struct target *target);

/* A heirs_handler, whose context is the roster. */
void roster_on_task(void *context, const struct tacho_record *record);
void roster_on_count(void *context, const struct heir_count *count);

void roster_name_founders(struct roster *roster);
bool roster_has(struct roster *roster, int tid);
struct tacho_error *roster_enable(struct roster *roster, bool enabled);
/* The table has the founders' rows, with their heirs included. This gives those their own. */
struct tacho_error *roster_read_heirs(struct roster *roster, bool has_missed,
				      struct stat_table *table);
