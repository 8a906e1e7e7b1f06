/* One function's source lines and instructions, with their weights. */
#pragma once

#include "profile/hot_spots.h"

struct listed_line {
	const char *source; /* NULL for the weight that has no line */
	uint32_t line;
	struct spot_weights weights;
};

struct listed_instruction {
	uint64_t address; /* in the ELF file; without a binary, as it was sampled */
	uint64_t function_offset;
	struct spot_weights weights;
	/* These are NULL where they are not known. */
	const char *text, *target; /* the second names where a jump or a call goes */
	const char *source;	   /* with `line`, in the listed function */
	const char *inlined;	   /* the innermost function that is inlined there */
	uint32_t line;
	bool follows_gap; /* some of the holder's code before it is not the listed function's */
};

/* Overloads, and each function that it is inlined into, give a function more than one. */
struct listed_body {
	const struct spot *spot;
	/* Until it is disassembled, only the addresses that have weight. */
	ARRAY(struct listed_instruction) instructions;
	bool is_disassembled;
	const char *symbol; /* mangled; NULL until then */
};

struct listing {
	const struct spot *function;
	ARRAY(struct listed_line) lines;  /* by file and number */
	ARRAY(struct listed_body) bodies; /* heaviest first */
	struct string_pool strings;
};

/* `function` comes from hot_spots_of(). Call listing_deinit() even if it fails. */
struct tacho_error *listing_init(struct listing *listing, const struct spot *function);
void listing_deinit(struct listing *listing);
/* After lines have been appended: restores their order, with one entry for each. */
void listing_merge_lines(struct listing *listing);
/*
 * Gives a body all its instructions, and the listing their lines. If it fails, the error says why
 * there is no code to show, and the body stays as it was.
 */
struct tacho_error *listing_disassemble(struct listing *listing, struct listed_body *body,
					bool wants_intel);
/* When the newest of the function's binaries was written; false if none is at hand. */
bool listing_build_time(const struct listing *listing, struct timespec *out);
