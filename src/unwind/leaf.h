/* The innermost frame of a function that has no CFI, and the code around it. Signal-safe. */
#pragma once

#include "unwind/code.h"
#include "unwind/machine.h"

struct bare_leaf {
	struct registers *registers;
	const struct stack *stack;
	const struct code_region *region;
	int pid; /* to read generated code from, or 0 */
	bool (*follows_call)(void *context, uint64_t address);
	void *context;
};

enum leaf_step {
	LEAF_IS_LINKED, /* into the chain of frame pointers */
	LEAF_STEPPED,
	LEAF_STEPPED_TO_UNLINKED, /* the caller's return address is on top of the stack too */
	LEAF_IS_UNCLEAR /* the frame pointer may be its caller's, and would then skip that one */
};

/* The code at a runtime address in or near the leaf's region. */
bool leaf_read_code(const struct bare_leaf *leaf, uint64_t address, void *out, size_t size);
