/*
 * Counting. Any number of threads may read a set of counters at once; any other call needs it to
 * itself. A forked child may read and close its parent's.
 */
#ifndef TACHO_COUNTERS_H
#define TACHO_COUNTERS_H

#include <stdbool.h>
#include <tacho/events.h>
#include <tacho/target.h>

struct tacho_counters;

enum tacho_count_status {
	TACHO_COUNT_EXACT,
	/* It shared a hardware counter with others, and the value is scaled up to the whole time.
	 */
	TACHO_COUNT_SCALED,
	/* It could count on only some of the CPUs that the thread ran on, and is not scaled. */
	TACHO_COUNT_PARTIAL,
	/* It was enabled, but never got a hardware counter. The value means nothing. */
	TACHO_COUNT_NOT_COUNTED,
	/* This machine lacks the event. Only with TACHO_COUNTERS_SKIP_UNSUPPORTED. */
	TACHO_COUNT_UNSUPPORTED
};

/* Its size is fixed for good. */
struct tacho_count {
	uint64_t value; /* the best estimate */
	uint64_t raw;	/* what was counted */
	uint64_t enabled_ns, running_ns;
	uint64_t status; /* enum tacho_count_status */
};

/* A sentence on what the status means and what to do about it. */
TACHO_API const char *tacho_count_explain(uint64_t status);

enum {
	TACHO_COUNTERS_SKIP_UNSUPPORTED = 1
};

struct tacho_counters_options {
	uint64_t size;
	uint64_t flags;
};

/*
 * Opens the events disabled. It keeps no pointer to its arguments, and `options` may be NULL.
 * Without privilege, events that do not ask for the kernel count user mode only and get ":u" in
 * their names.
 */
TACHO_API struct tacho_error *tacho_counters_open(const struct tacho_events *events,
						  const struct tacho_target *target,
						  const struct tacho_counters_options *options,
						  struct tacho_counters **out);
TACHO_API void tacho_counters_close(struct tacho_counters *counters);
/* The events as they were opened. They belong to the counters. */
TACHO_API const struct tacho_events *tacho_counters_events(const struct tacho_counters *counters);

TACHO_API struct tacho_error *tacho_counters_enable(struct tacho_counters *counters);
TACHO_API struct tacho_error *tacho_counters_disable(struct tacho_counters *counters);
/* Sets the counts and their times to zero. */
TACHO_API struct tacho_error *tacho_counters_reset(struct tacho_counters *counters);

/*
 * Fills one count for each event, summed over the target; `count` is the length of `counts`. The
 * members of a group are read together. It allocates only to report an error.
 */
TACHO_API struct tacho_error *tacho_counters_read(const struct tacho_counters *counters,
						  struct tacho_count *counts, size_t count);

/* The same for one thread of the target or, if it has no threads, one CPU. */
TACHO_API size_t tacho_counters_place_count(const struct tacho_counters *counters);
TACHO_API struct tacho_place tacho_counters_place(const struct tacho_counters *counters,
						  size_t place);
TACHO_API struct tacho_error *tacho_counters_read_place(const struct tacho_counters *counters,
							size_t place, struct tacho_count *counts,
							size_t count);

/*
 * A region. The first enables the counters if they are not, and notes their state in `counts`; the
 * second turns that into what happened since. Regions may nest, each with its own array.
 */
TACHO_API struct tacho_error *tacho_region_begin(struct tacho_counters *counters,
						 struct tacho_count *counts, size_t count);
TACHO_API struct tacho_error *tacho_region_end(const struct tacho_counters *counters,
					       struct tacho_count *counts, size_t count);

/*
 * Maps each event's control page, and `data_pages` more: 0 or a power of two. If the calling thread
 * is the one they count, its reads of hardware events then need no system call.
 */
TACHO_API struct tacho_error *tacho_counters_map(struct tacho_counters *counters,
						 size_t data_pages);
TACHO_API void tacho_counters_unmap(struct tacho_counters *counters);
/* The control page, followed by the data pages; NULL if not mapped. Of the first core type, if
 * several. */
TACHO_API struct perf_event_mmap_page *tacho_counters_mapping(const struct tacho_counters *counters,
							      size_t event, size_t place);
/* Whether the calling thread can read the event without a system call at this moment. */
TACHO_API bool tacho_counters_has_user_access(const struct tacho_counters *counters, size_t event);

#endif
