/*
 * A thread that reads what happens around the samples: mappings, names, forks and exits. It has
 * rings of its own, wakes on their first byte, and hands on their records in order of time.
 */
#pragma once

#include <tacho/sideband.h>

#include "ring/decode.h"
#include "ring/ring_set.h"

struct sideband;

/* Both run on the side-band thread. */
struct sideband_handler {
	void (*on_record)(void *context, const struct tacho_record *record);
	/* May be NULL. True if the next records may wait a moment, to come in one batch. */
	bool (*on_batch_end)(void *context);
	void *context;
};

/* Appends an event that counts nothing and needs no privilege, to carry the records. */
struct tacho_error *sideband_add_carrier(struct tacho_events *events);
/* Makes an attr fit for the side-band thread, and has it ask for these TACHO_WATCH_* too. */
void sideband_prepare(struct perf_event_attr *attr, uint64_t kinds);

struct tacho_error *sideband_new(struct sideband_handler handler, struct sideband **out);
/* Stops the thread first. Accepts NULL. */
void sideband_free(struct sideband *sideband);
/*
 * Before the start only. The events and their rings stay the caller's, and must outlive this. `set`
 * is NULL if the rings' own descriptors never hang up.
 */
struct tacho_error *sideband_watch(struct sideband *sideband, const struct event_set *set,
				   struct ring_set *rings);
struct tacho_error *sideband_start(struct sideband *sideband);
/* Hands on all that is left, then ends the thread. Gives the thread's first failure. */
struct tacho_error *sideband_stop(struct sideband *sideband);

/*
 * Catching up, for any thread; none of these waits or locks. Once sideband_is_current() is true, or
 * a ticket is served, every record written before that call or request has been handled.
 */
bool sideband_is_current(const struct sideband *sideband);
uint64_t sideband_request(struct sideband *sideband);
bool sideband_has_served(const struct sideband *sideband, uint64_t ticket);
