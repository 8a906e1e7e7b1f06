/* What the instructions that are yet to run say of a frame on x86-64. Signal-safe. */
#pragma once

#include "unwind/leaf.h"

struct outlook {
	enum {
		AHEAD_UNKNOWN,
		AHEAD_HAS_FRAME, /* it calls, or leaves through its frame pointer */
		AHEAD_RETURNS
	} kind;
	/* Stack addresses, if it returns. The second is 0 if rbp is still the caller's. */
	uint64_t return_slot, fp_slot;
};

struct outlook x86_look_ahead(const struct bare_leaf *leaf, uint64_t pc, uint64_t sp, uint64_t fp);
