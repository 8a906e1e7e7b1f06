/*
 * One way through some code, run on symbols: each register holds a value in terms of what the
 * registers and the stack held where the path began. Signal-safe.
 */
#pragma once

#include "unwind/arch.h"
#include "unwind/instruction.h"

/* Beside the numbers of the registers. */
enum {
	BASE_UNKNOWN = REGISTER_COUNT,
	BASE_ZERO,
	BASE_MOVED_SP /* and above: each names the stack pointer after a move of unknown size */
};

enum {
	MOST_SAVED = 12,
	STACK_ALIGNMENT = 16
};

/* What is known of a function to its callers. */
struct callee {
	enum {
		MAY_RETURN,
		SURELY_RETURNS, /* from some calls, at least */
		NEVER_RETURNS
	} kind;
	uint16_t popped; /* bytes of arguments */
	bool is_leaf;	 /* it returns, and calls nothing */
};

/* base + offset, or [base + offset] + addend. */
struct value {
	int32_t offset;
	int16_t addend;
	uint8_t base;
	bool is_loaded;
};

#define VALUE_UNKNOWN ((struct value){ .base = BASE_UNKNOWN })

struct path {
	uint64_t pc;	       /* ELF address */
	uint64_t fell_through; /* where the last call ended, if only padding has followed it */
	/* The stack pointer at calls: the highest, by whether the callee surely returns, and a bit
	 * for each remainder by STACK_ALIGNMENT where the callee may rely on that. */
	int32_t highest_calls[2];
	uint16_t call_alignments;
	uint8_t doubts; /* calls passed that may not return */
	uint8_t next_base, compared, saved_count;
	bool is_at_join; /* other paths may lead here */
	bool has_probed, has_cloned, has_proper_call, has_odd_call, has_unsure_call, is_outermost;
	struct value registers[REGISTER_COUNT];
	struct saved {
		struct value address, value;
	} saved[MOST_SAVED];
};

static inline struct value value_of_register(unsigned number)
{
	return (struct value){ .base = (uint8_t)number };
}

static inline bool value_equal(struct value a, struct value b)
{
	return a.base == b.base && a.offset == b.offset && a.is_loaded == b.is_loaded &&
	       a.addend == b.addend;
}

static inline bool value_counts_from(struct value value, unsigned base)
{
	return value.base == base && !value.is_loaded;
}

struct value value_plus(struct value value, int64_t amount);
struct value value_at(struct value address);

void path_begin(struct path *path, uint64_t elf_address);
void path_move(struct path *path, const struct arch *arch, const struct instruction *instruction);
void path_pass_call(struct path *path, const struct arch *arch, struct callee callee);
/* What the path has stored at the address; NULL if nothing that it has kept track of. */
const struct saved *path_saved_at(const struct path *path, struct value address);
/* Where it first stored what the register held at its beginning; NULL if nowhere. */
const struct saved *path_saved_register(const struct path *path, unsigned number);
/* Whether the frame pointer points at the saved copy of its first value. */
bool path_has_frame_record(const struct path *path, const struct arch *arch);
