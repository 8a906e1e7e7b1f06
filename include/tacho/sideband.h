/*
 * A background thread that reports what happens to processes as it happens. One thread uses a
 * handle at a time. Callbacks run on the background thread, one at a time and in order of time,
 * with all signals blocked but those of faults, and must not use the handle. A forked child may
 * only free it.
 */
#ifndef TACHO_SIDEBAND_H
#define TACHO_SIDEBAND_H

#include <tacho/events.h>
#include <tacho/record.h>
#include <tacho/target.h>

struct tacho_sideband;

typedef void tacho_sideband_callback(void *context, const struct tacho_record *record);

enum {
	TACHO_WATCH_MMAP = 1,	   /* executable mappings, as MMAP2 */
	TACHO_WATCH_MMAP_DATA = 2, /* the other mappings too */
	TACHO_WATCH_COMM = 4,
	TACHO_WATCH_TASKS = 8, /* FORK and EXIT, which the kernel also sends with the three above */
	TACHO_WATCH_NAMESPACES = 16, /* needs privilege */
	TACHO_WATCH_CGROUPS = 32,
	TACHO_WATCH_KSYMBOLS = 64,
	TACHO_WATCH_BPF = 128
};

struct tacho_watch {
	uint64_t size;
	uint64_t kinds; /* TACHO_WATCH_* */
	const struct tacho_target *target;
	/* To carry the records, and any others that their attrs ask for, but no samples. By default
	 * one dummy event.
	 */
	const struct tacho_events *events;
	/* It gets LOST records as well. By default the one for all. */
	tacho_sideband_callback *callback;
	void *context;
	uint64_t ring_pages; /* a power of two; by default 64 KiB */
};

TACHO_API struct tacho_error *tacho_sideband_new(struct tacho_sideband **out);
/* Stops it first. */
TACHO_API void tacho_sideband_free(struct tacho_sideband *sideband);

/* These three are for while it is stopped. Every record will have its thread, time, CPU and id. */
TACHO_API struct tacho_error *tacho_sideband_add(struct tacho_sideband *sideband,
						 const struct tacho_watch *watch);
/* One callback for all the watches that have none. */
TACHO_API void tacho_sideband_set_callback(struct tacho_sideband *sideband,
					   tacho_sideband_callback *callback, void *context);
/* For records that match no watch, or one without a callback. */
TACHO_API void tacho_sideband_set_unmatched(struct tacho_sideband *sideband,
					    tacho_sideband_callback *callback, void *context);

/* Once it returns, the thread runs and, unless unshare() is forbidden, shares no working directory
 * or root with the others. */
TACHO_API struct tacho_error *tacho_sideband_start(struct tacho_sideband *sideband);
/* Returns when every record so far has been handed on and the thread has ended. It can start again.
 */
TACHO_API struct tacho_error *tacho_sideband_stop(struct tacho_sideband *sideband);
/* How many records found no room because a callback was slow, reported in a LOST record or not. */
TACHO_API uint64_t tacho_sideband_lost(const struct tacho_sideband *sideband);
/* How many records matched no watch. Any thread may ask. */
TACHO_API uint64_t tacho_sideband_unmatched(const struct tacho_sideband *sideband);

#endif
