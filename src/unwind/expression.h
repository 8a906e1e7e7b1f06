/* DWARF expressions as they occur in CFI. Bounded in time and space, and signal-safe. */
#pragma once

#include "base/cursor.h"
#include "unwind/machine.h"

enum evaluation {
	EVALUATED,
	NEEDS_REGISTER,
	NEEDS_MEMORY, /* outside the stack */
	MALFORMED,
};

/* `cfa` starts the operand stack unless it is NULL. */
enum evaluation expression_evaluate(struct cursor expression, const struct registers *registers,
				    const struct stack *stack, size_t word_size,
				    const uint64_t *cfa, uint64_t *result);
