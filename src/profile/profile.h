/* A whole recording in memory, summed by stack. Its size follows the number of distinct stacks. */
#pragma once

#include "profile/samples.h"
#include "profile/tree.h"

/* A zeroed one is empty. It borrows its names from the source. */
struct profile {
	const struct sample_source *source;
	/* One for each event. A root's label is the index of a thread name. */
	ARRAY(struct tree) trees;
	ARRAY(const char *) threads;
	struct map thread_numbers;
};

struct tacho_error *profile_load(struct profile *profile, struct sample_source *source);
void profile_deinit(struct profile *profile);

static inline const struct function *profile_function(const struct profile *profile, uint32_t index)
{
	return profile->source->resolver.functions.all.items[index];
}

static inline size_t profile_function_count(const struct profile *profile)
{
	return profile->source->resolver.functions.all.count;
}

struct function_weight {
	const struct function *function;
	uint64_t self, total; /* a recursive function counts once in a stack */
};

/* Gives an array by function index, for the caller to free; NULL when out of memory. */
struct function_weight *profile_weigh_functions(const struct profile *profile, size_t event);
/*
 * Merges the threads of an event into a tree with one root, in which every node's weight includes
 * its descendants'. Its stacks start from the outermost function or, if `inverted`, the innermost.
 */
struct tacho_error *profile_merge(const struct profile *profile, size_t event, bool inverted,
				  struct tree *out);
