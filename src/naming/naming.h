/* What all the inputs of one reading share, so that equal names have equal pointers. */
#pragma once

#include "base/intern.h"
#include "naming/functions.h"
#include "symbol/finder.h"

struct shared_names {
	struct function_table functions;
	struct string_pool strings; /* threads, labels, and the paths of binaries and sources */
	struct finder *finder;
	const struct notices *notices;
	uint64_t last_stack_id;
	bool wants_inlined, wants_lines;
	/* The power of ten that makes the counts of folded stacks whole. It grows until it is used.
	 */
	int folded_scale;
	bool has_used_folded_scale;
};

/* For two readings that will be compared, once both are open. */
static inline void share_folded_scale(struct shared_names *a, struct shared_names *b)
{
	a->folded_scale = b->folded_scale = MAX(a->folded_scale, b->folded_scale);
}
