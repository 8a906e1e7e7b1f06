/* What one instruction does to the flow of control and to a frame, on any architecture. */
#pragma once

#include "unwind/machine.h"

enum {
	LONGEST_INSTRUCTION = 15,
	TEMPORARY = REGISTER_COUNT - 1 /* holds a value between two moves of one instruction */
};

enum control {
	GOES_ON,
	PADS,
	COMPARES_SP, /* with the register `compared` */
	BRANCHES,
	BRANCHES_IF_UNEQUAL,
	JUMPS,
	JUMPS_BY_SLOT, /* of the offset table, so to a function */
	JUMPS_INDIRECTLY,
	CALLS,
	CALLS_BY_SLOT,
	CALLS_KERNEL, /* through the vDSO, as 32-bit x86 does */
	CALLS_INDIRECTLY,
	RETURNS,
	ENTERS_KERNEL,
	TRAPS,
	IS_UNKNOWN,
};

enum move_kind {
	MOVE_SUM,   /* subject = base + offset */
	MOVE_LOAD,  /* subject = [base + offset] */
	MOVE_STORE, /* [base + offset] = subject */
	MOVE_PUSH,  /* a store that may be taken off the stack again */
	MOVE_CONSTANT,
	MOVE_PLUS_REGISTER, /* subject = base + the register numbered `offset` */
	MOVE_MINUS_REGISTER,
	MOVE_UNKNOWN,
};

/* Registers have their DWARF numbers, and values the size of an address. */
struct move {
	uint8_t kind, subject, base;
	int32_t offset;
};

struct instruction {
	enum control control;
	uint8_t size, compared, move_count;
	uint16_t popped;  /* bytes of arguments that a return takes off the stack */
	int64_t distance; /* from its end to its target */
	struct move moves[3];
};

static inline void instruction_add(struct instruction *instruction, enum move_kind kind,
				   unsigned subject, unsigned base, int64_t offset)
{
	instruction->moves[instruction->move_count++] =
		(struct move){ offset == (int32_t)offset ? kind : MOVE_UNKNOWN, (uint8_t)subject,
			       (uint8_t)base, (int32_t)offset };
}

static inline bool is_call(const struct instruction *instruction)
{
	return instruction->control >= CALLS && instruction->control <= CALLS_INDIRECTLY;
}

/* `code` has LONGEST_INSTRUCTION bytes. */
void x86_64_describe(const uint8_t *code, struct instruction *out);
void i386_describe(const uint8_t *code, struct instruction *out);
void arm64_describe(const uint8_t *code, struct instruction *out);
