/* Unwinds the registers and the stack that a sample carries. */
#pragma once

#include "ring/decode.h"
#include "unwind/walker.h"

/* In place of an enum walk_end. */
enum {
	NO_USER_STACK = WALK_END_COUNT
};

/* How many entries of its callchain come before those of the user side. */
static inline size_t sample_kernel_entries(const struct tacho_sample *sample)
{
	size_t count = 0;

	while (count < sample->callchain_length && sample->callchain[count] != PERF_CONTEXT_USER)
		count++;
	return count;
}

/* As walker_walk(), or NO_USER_STACK and no entries if the thread has no user side. `is_live` lets
 * it read generated code and the stack from the process. */
int walk_sample(struct walker *walker, const struct code_map *code,
		const struct tacho_record *record, const struct perf_event_attr *attr, bool is_live,
		uint64_t *entries, size_t *count);
