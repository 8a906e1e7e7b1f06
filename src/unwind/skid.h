/* The thread runs on for a few instructions between a precise event and the taking of its stack. */
#pragma once

#include "unwind/arch.h"

/*
 * Makes the precise address the leaf of a walked callchain, which may grow by an entry. If the code
 * does not show where in the stack that address belongs, the callchain stays as it was taken.
 */
void skid_undo(const struct arch *arch, const struct code_map *code, uint64_t precise_address,
	       uint64_t *entries, size_t *count);
