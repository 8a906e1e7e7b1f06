/*
 * What the entries of a callchain mean. docs/file-format.md has the reasons.
 *
 * An entry right after a PERF_CONTEXT_* marker is the address of an instruction that was about to
 * run. Any other ends a call, and belongs to the function that holds the byte before it.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The last entry of a stack that was cut short. No code can be at this address. */
#define CALLCHAIN_TRUNCATED ((uint64_t)0x7fffffffffffff01)
/* The address, and the only entry, of a sample that stands for CPU time that nothing sampled. */
#define CALLCHAIN_UNSAMPLED ((uint64_t)0x7fffffffffffef01)

struct callchain_frame {
	uint64_t address;	 /* as stored */
	uint64_t lookup_address; /* inside the frame's function */
	uint64_t context;	 /* PERF_CONTEXT_* */
};

struct callchain_cursor {
	const uint64_t *at, *end;
	uint64_t context;
	bool is_exact;
};

/* `context` holds until the first marker. */
static inline struct callchain_cursor callchain_begin(const uint64_t *entries, size_t count,
						      uint64_t context)
{
	return (struct callchain_cursor){ entries, count ? entries + count : entries, context,
					  true };
}

static inline bool callchain_next(struct callchain_cursor *cursor, struct callchain_frame *out)
{
	while (cursor->at != cursor->end) {
		uint64_t entry = *cursor->at++;

		if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
			cursor->context = entry;
			cursor->is_exact = true;
			continue;
		}
		*out = (struct callchain_frame){ entry, entry - !cursor->is_exact,
						 cursor->context };
		cursor->is_exact = false;
		return true;
	}
	return false;
}

static inline bool callchain_is_truncated(const uint64_t *entries, size_t count)
{
	return count && entries[count - 1] == CALLCHAIN_TRUNCATED;
}
