/* What the instructions that are yet to run say of a frame on x86-64. Signal-safe. */
#pragma once

#include "unwind/leaf.h"

struct outlook {
	enum {
		AHEAD_UNKNOWN,
		AHEAD_HAS_FRAME, /* it calls, or leaves through its frame pointer */
		AHEAD_RETURNS,
		AHEAD_RETURNS_BY_REGISTER /* V8 holds the address there while it moves arguments */
	} kind;
	/* Stack addresses, if it returns. The second is 0 if rbp is still the caller's. */
	uint64_t return_slot, fp_slot;
	/* It pops a word and makes a frame above it, as V8 does on behalf of a caller that has
	 * none. */
	bool frames_caller;
	uint8_t return_register; /* numbered as in instructions */
};

struct outlook x86_look_ahead(const struct bare_leaf *leaf, uint64_t pc, uint64_t sp, uint64_t fp);
/* Looks past calls, for an epilogue that pops the record at `fp`. The frame may be a caller. */
bool x86_pops_frame(const struct bare_leaf *leaf, uint64_t pc, uint64_t sp, uint64_t fp);
