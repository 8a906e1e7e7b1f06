/*
 * The unwinder: from registers and a stack to a callchain. A walk neither allocates nor locks, so
 * a signal handler can run it. One thread uses a walker at a time.
 */
#pragma once

#include "base/error.h"
#include "unwind/rule_cache.h"

enum {
	WALK_MOST_FRAMES = 1024,
	/* Each frame may have a marker before it, and the last the mark of a cut after it. */
	WALK_MOST_ENTRIES = 2 * WALK_MOST_FRAMES + 1,
};

enum walk_end {
	WALK_WHOLE,
	WALK_OUT_OF_STACK, /* the rest is not in the copy */
	WALK_TOO_DEEP,
	WALK_NO_WAY_ON,		/* the unwind table led nowhere, or the address is in no code */
	WALK_IN_GENERATED_CODE, /* that keeps no frame pointer */
	WALK_IN_UNREADABLE_CODE,
	WALK_ON_OTHER_STACK,	/* Go switched stacks, and only one is copied */
	WALK_TOO_LATE,		/* for callers to give: the thread had moved on */
	WALK_WITHOUT_REGISTERS, /* for callers to give */
	WALK_WITHOUT_TABLE,	/* no unwind table there, and the code could not be followed */
	WALK_IN_FOREIGN_CODE,	/* of an architecture that is not supported, such as 32-bit ARM */
	WALK_END_COUNT,
};

struct walker {
	const struct arch *arch;
	uint64_t address_mask;
	struct rule_cache *cache;
	size_t most_frames; /* WALK_MOST_FRAMES, unless its owner has room for more */
};

struct walk_input {
	const struct code_map *code;
	const struct registers *registers;
	struct stack stack;
	int pid; /* to read generated code from, or 0 */
};

struct tacho_error *walker_init(struct walker *walker, const struct arch *arch);
void walker_deinit(struct walker *walker);
/* For 32-bit threads, if walker->arch->narrow is set. It shares the cache, and is not
 * deinitialized. */
static inline struct walker walker_narrowed(const struct walker *walker)
{
	const struct arch *arch = walker->arch->narrow;

	return (struct walker){ arch, arch->address_mask(), walker->cache, walker->most_frames };
}

/*
 * Writes the user part of a callchain, as callchain.h describes it, to `entries`, which has room
 * for WALK_MOST_ENTRIES. It ends in CALLCHAIN_TRUNCATED unless the walk is whole.
 */
enum walk_end walker_walk(struct walker *walker, const struct walk_input *input, uint64_t *entries,
			  size_t *count);
/* The same. If it gives WALK_OUT_OF_STACK, `missed` is the address that it needed next, or 0. */
enum walk_end walker_walk_noting(struct walker *walker, const struct walk_input *input,
				 uint64_t *entries, size_t *count, uint64_t *missed);

/* The code of the outermost frame of a truncated callchain. NULL if it is whole, or in no code. */
const struct code *walk_cut_in(const struct code_map *code, const uint64_t *entries, size_t count);

/* Whether the instruction before the runtime address is a system call. */
bool walker_is_after_syscall(struct walker *walker, const struct code_map *code, uint64_t address);
