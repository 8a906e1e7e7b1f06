/*
 * Hears of the threads that inherit a set of counters: when each starts, what it is called, and
 * what it had counted when it ended.
 */
#pragma once

#include <stdatomic.h>

#include "base/map.h"
#include "count/counters.h"
#include "ring/sideband.h"

struct heir_count {
	int tid;
	size_t event, place; /* the place is the thread that it descends from */
	struct reading reading;
};

/* Both run on a thread of their own. The first gets FORK, EXIT and COMM records. Some kernels, such
 * as 6.1, never call for the second. */
struct heirs_handler {
	void (*on_task)(void *context, const struct tacho_record *record);
	void (*on_count)(void *context, const struct heir_count *count);
	void *context;
};

/* A zeroed one can be closed. */
struct heirs {
	struct heirs_handler handler;
	const struct event_set *counted;
	struct map group_by_id;
	struct event_set tasks, anchors;
	struct ring_set task_rings, count_rings;
	struct sideband *sideband;
	atomic_bool has_lost;
};

/* Call it on the events before they are opened. */
void heirs_prepare(struct tacho_events *events);
/* `target` is the one that `counted` was opened on, and is mappable. */
struct tacho_error *heirs_start(struct heirs *heirs, const struct event_set *counted,
				const struct target *target, struct heirs_handler handler);
/* Returns when all that has happened so far has been handled. Gives whether nothing was lost. */
bool heirs_catch_up(struct heirs *heirs);
void heirs_close(struct heirs *heirs);
