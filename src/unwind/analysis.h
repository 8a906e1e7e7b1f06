/*
 * Works out from machine code what an unwind table would have said, and keeps the answers. One
 * thread uses an analysis at a time. Signal-safe.
 */
#pragma once

#include "unwind/search.h"

enum {
	LAYOUT_BITS = 15,
	CALLEE_BITS = 13,
	MOST_CANDIDATES = 4096
};

/* The caller's registers, in terms of the frame's own. */
struct layout {
	struct value sp, pc, fp; /* unless `pc` says otherwise, a call pushed it below `sp` */
	enum {
		LAYOUT_UNKNOWN,
		LAYOUT_FOUND,
		LAYOUT_OUTERMOST
	} kind;
	bool is_guess; /* it fits the code, and so might others */
};

/* Where a frame is in its code. */
struct place {
	uint64_t elf_address;
	bool is_after_call; /* the address is a return address */
};

/* By ELF address: all the code that a call can reach without another call. */
struct reach {
	uint64_t start, end;
};

/* Zeroed pages, of which only those in use take memory. */
struct analysis {
	struct code_reader reader;
	struct search in_function, in_callee;
	struct path dispatch; /* at a jump to one of the function's own labels */
	/* Addresses that nothing falls through to, each perhaps the start of a function. */
	struct candidate {
		uint64_t address, callee; /* of the direct call just before it, or 0 */
	} candidates[MOST_CANDIDATES];
	struct known_layout {
		uint64_t key;
		struct layout layout;
	} layouts[1 << (LAYOUT_BITS - 1)][2];
	struct known_callee {
		uint64_t key;
		struct callee callee;
	} callees[1 << CALLEE_BITS];
	struct known_reach {
		uint64_t key;
		struct reach reach;
	} reaches[2][1 << CALLEE_BITS]; /* by callee, and by the end of a call */
};

enum evidence {
	FROM_ANYWHERE,
	FROM_ENTRY /* only by following the function from its start */
};

/* `code` is readable. The address is a file offset in these two. */
struct layout analysis_layout(struct analysis *analysis, const struct arch *arch,
			      const struct code *code, uint64_t file_offset, bool is_after_call,
			      enum evidence evidence);
/* For the call that ends there. It is all addresses if the call may lead anywhere. */
struct reach analysis_reach(struct analysis *analysis, const struct arch *arch,
			    const struct code *code, uint64_t file_offset);

/* The rest is for the parts of the analysis, and is about the code that the reader is set to. */

static inline uint64_t analysis_key(const struct analysis *analysis, uint64_t address)
{
	return ((uint64_t)analysis->reader.code->id << 38) + address;
}

struct callee analysis_callee(struct analysis *analysis, uint64_t elf_address);

static inline struct callee analysis_callee_of(struct analysis *analysis,
					       const struct instruction *call)
{
	if (call->control == CALLS_KERNEL)
		return (struct callee){ SURELY_RETURNS, .is_leaf = true };
	return call->control == CALLS
		       ? analysis_callee(analysis, search_target(&analysis->in_function, call))
		       : (struct callee){ .kind = MAY_RETURN };
}

struct finding {
	struct layout layout;
	enum {
		NOT_FOUND,
		GUESSED,  /* it fits the code, and so might others */
		DOUBTFUL, /* it holds if some calls return */
		CERTAIN
	} strength;
};

/* By the way to a return. */
struct finding layout_ahead(struct analysis *analysis, struct place place);
/* By the way from the function's start. It may find that the layout is unknown. */
struct finding layout_behind(struct analysis *analysis, struct place place, enum evidence evidence);
