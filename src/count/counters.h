/* What a set of counters is made of. */
#pragma once

#include <tacho/counters.h>

#include "count/place_times.h"
#include "count/user_read.h"
#include "event/set.h"

/*
 * Who may read through the mappings. It has a page of its own that fork() wipes, since the child
 * does not get the mappings either.
 */
struct user_access {
	/* A thread's token. The first is set only for one event on one core type. */
	uint64_t owner_of_lone_page;
	const struct perf_event_mmap_page *lone_page;
	uint64_t owner;
	bool is_mapped;
	struct reading lone_baseline;
};

struct tacho_counters {
	struct user_access *access; /* never NULL */
	int lone_fd;		    /* if one descriptor is all there is, else -1 */
	struct reading *baselines;  /* by descriptor: what was read at the last reset */
	struct event_set set;
	struct place_times place_times;
	struct perf_event_mmap_page **pages; /* by descriptor; NULL if not mapped */
	size_t mapping_size;
	bool is_enabled, is_inherited;
};

/* Tells threads apart faster than gettid(), and is never reused. UINT64_MAX until it is needed. */
extern __thread uint64_t thread_token __attribute__((tls_model("initial-exec")));

/* tacho_counters_open() for a target that has been resolved. */
struct tacho_error *counters_open_on(const struct tacho_events *events, struct target *target,
				     bool skips_unsupported, struct tacho_counters **out);
/* Fills one reading for each of the group's descriptors, counting from the opening. */
struct tacho_error *counters_read_group(const struct tacho_counters *counters,
					const struct open_group *group, struct reading *out);
