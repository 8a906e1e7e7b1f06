/*
 * Follows all the paths from one instruction, those that pass the fewest doubtful calls first, and
 * each stretch of code once. Signal-safe.
 */
#pragma once

#include "unwind/code_reader.h"
#include "unwind/path.h"

enum {
	MOST_WAITING_PATHS = 512,
	MOST_JOINS = 16384
};

/* Zeroed to start. */
struct search {
	struct code_reader *reader;
	struct path path;      /* before the instruction that search_next() gave */
	bool has_path;	       /* for the caller to clear, to give that path up */
	bool is_incomplete;    /* for lack of room or time */
	bool has_conflict;     /* two paths met with different stack pointers */
	uint64_t false_return; /* the end of a call that led into such a meeting */
	size_t instructions, waiting_count, join_count;
	uint32_t generation;
	uint8_t waiting_doubts[MOST_WAITING_PATHS];
	struct path waiting[MOST_WAITING_PATHS];
	struct join {
		uint32_t generation, address;
		int32_t sp;
		uint16_t padding; /* 1 + the distance from the call that led here, or 0 */
		bool has_proper_call;
	} joins[MOST_JOINS];
};

/* The caller then sets search->path. */
void search_begin(struct search *search, struct code_reader *reader);
/* False when no path is left. */
bool search_next(struct search *search, struct instruction *out);
/* For all but calls. A path ends where it is not known to go on. */
void search_execute(struct search *search, const struct instruction *instruction);
void search_pass_call(struct search *search, const struct instruction *call, struct callee callee);

static inline uint64_t search_target(const struct search *search,
				     const struct instruction *instruction)
{
	return search->path.pc + instruction->size + (uint64_t)instruction->distance;
}
