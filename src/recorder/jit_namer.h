/*
 * Names the generated code that samples hit. A name may come long after the hit, or change, so the
 * addresses are remembered and the compilers' files are followed.
 */
#pragma once

#include "base/limit_list.h"
#include "symbol/binary.h"

/* Zero it to start. */
struct jit_namer {
	struct map followers; /* by the id of a binary that was hit */
	bool has_mentioned_doubt;
	uint64_t polled_at;
	size_t problems;
	uint64_t mapless_samples;
};

/* `object` is the binary's number in the names. These give false when out of memory. */
bool jit_namer_add(struct jit_namer *namer, struct binary *binary, uint32_t object,
		   uint64_t address);
bool jit_namer_refresh(struct jit_namer *namer, struct buffer *entries);
bool jit_namer_flush(struct jit_namer *namer, struct buffer *entries, const struct notices *notices,
		     struct limit_list *limits);
bool jit_namer_forget(struct jit_namer *namer, const struct binary *binary, struct buffer *entries,
		      const struct notices *notices, struct limit_list *limits);
/* Forgets all hits and frees all memory. It can be used on. */
void jit_namer_clear(struct jit_namer *namer);
