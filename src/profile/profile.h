/* A whole recording in memory, summed by stack. Its size follows the number of distinct stacks. */
#pragma once

#include "profile/samples.h"
#include "profile/tree.h"

#define NO_SECTION SIZE_MAX

/*
 * What is shown as one: an event, or several that count nanoseconds of a thread's life. A wait's
 * stack ends in a function that names its kind.
 */
struct section {
	const struct described_event *event; /* the first of them */
	struct tree tree;		     /* a root's label is the index of a thread name */
	struct sample_totals totals;	     /* of them all */
	bool has_blocked, has_runnable;	     /* among its events */
	uint64_t waits, blocked_time, runnable_time;
};

static inline bool section_has_waits(const struct section *section)
{
	return section->has_blocked || section->has_runnable;
}

/* A zeroed one is empty. It borrows its names from the source. */
struct profile {
	const struct sample_source *source;
	ARRAY(struct section) sections;
	ARRAY(size_t) section_of; /* by event; NO_SECTION if it is left out */
	ARRAY(const char *) threads;
	struct map thread_numbers;
};

/*
 * Loads all that the source gives. The waits share a section: that of the first event if it is a
 * clock.
 */
struct tacho_error *profile_load(struct profile *profile, struct sample_source *source);
void profile_deinit(struct profile *profile);

static inline const struct function *profile_function(const struct profile *profile, uint32_t index)
{
	return profile->source->shared.functions.all.items[index];
}

static inline size_t profile_function_count(const struct profile *profile)
{
	return profile->source->shared.functions.all.count;
}

struct function_weight {
	const struct function *function;
	uint64_t self, total; /* a recursive function counts once in a stack */
	/* Of a kernel function's total, the time that programs spent waiting in it. */
	uint64_t parked;
};

/* Gives an array by function index, for the caller to free; NULL when out of memory. */
struct function_weight *profile_weigh_functions(const struct profile *profile,
						const struct section *section);
/*
 * Merges the threads of a section into a tree with one root, in which every node's weight includes
 * its descendants'. Its stacks start from the outermost function or, if `inverted`, the innermost.
 */
struct tacho_error *profile_merge(const struct section *section, bool inverted, struct tree *out);
