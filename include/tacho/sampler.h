/* Sampling into rings. One thread uses a sampler at a time, and never a forked child. */
#ifndef TACHO_SAMPLER_H
#define TACHO_SAMPLER_H

#include <stdbool.h>
#include <tacho/events.h>
#include <tacho/record.h>
#include <tacho/target.h>

struct tacho_sampler;

enum {
	/* A full ring drops its oldest records, not the newest. */
	TACHO_SAMPLER_OVERWRITE = 1
};

struct tacho_sampler_options {
	uint64_t size;
	uint64_t flags;
	/* At most one. The default is 999 Hz, and every hit of a tracepoint, probe or breakpoint.
	 * An event with a period of its own keeps it. */
	uint64_t frequency, period;
	uint64_t fields;	   /* PERF_SAMPLE_* to add to IP, TID, TIME and IDENTIFIER */
	uint64_t user_registers;   /* the mask for PERF_SAMPLE_REGS_USER */
	uint64_t user_stack_bytes; /* for PERF_SAMPLE_STACK_USER */
	uint64_t ring_pages;	   /* a power of two; by default 256 KiB */
	uint64_t wakeup_bytes;	   /* how much ends a wait; by default a quarter of a ring */
};

/* Opens the events disabled, as tacho_counters_open() does. Times are on CLOCK_MONOTONIC. */
TACHO_API struct tacho_error *tacho_sampler_open(const struct tacho_events *events,
						 const struct tacho_target *target,
						 const struct tacho_sampler_options *options,
						 struct tacho_sampler **out);
TACHO_API void tacho_sampler_close(struct tacho_sampler *sampler);
TACHO_API const struct tacho_events *tacho_sampler_events(const struct tacho_sampler *sampler);

TACHO_API struct tacho_error *tacho_sampler_enable(struct tacho_sampler *sampler);
TACHO_API struct tacho_error *tacho_sampler_disable(struct tacho_sampler *sampler);

/* Returns when a ring has filled enough, a signal comes, the target ends or the time is up (-1:
 * never). */
TACHO_API struct tacho_error *tacho_sampler_wait(struct tacho_sampler *sampler, int timeout_ms);
/* Whether a wait has found that all the target's threads are gone. Records may be left. */
TACHO_API bool tacho_sampler_has_ended(const struct tacho_sampler *sampler);

/*
 * Gives the next record, oldest first within each ring, and NULL after the last that was there when
 * its ring's turn came. It neither waits nor allocates, and copies only a record that wraps. An
 * overwrite ring takes no records during its turn.
 */
TACHO_API struct tacho_error *tacho_sampler_next(struct tacho_sampler *sampler,
						 const struct tacho_record **out);

/* Finds the event and place of a record's id; false if it is not of this sampler. */
TACHO_API bool tacho_sampler_origin(const struct tacho_sampler *sampler, uint64_t id, size_t *event,
				    struct tacho_place *place);
/*
 * How much of an event the last sample stands for. That is its period for its own event. If it read
 * its group (:S), it is for each member the count since the previous sample. Otherwise it is 0.
 */
TACHO_API uint64_t tacho_sampler_period(const struct tacho_sampler *sampler, size_t event);
/* How many records found no room so far, reported in a LOST record or not yet. */
TACHO_API uint64_t tacho_sampler_lost(const struct tacho_sampler *sampler);

#endif
