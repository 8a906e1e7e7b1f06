/* The state of one walk, and what the ways of stepping over a frame share. */
#pragma once

#include "unwind/callchain.h"
#include "unwind/walker.h"

/* A step gives one of these, or the enum walk_end that it has met. */
enum step {
	STEPPED = WALK_END_COUNT,
	NEEDS_ALL_REGISTERS
};

enum {
	LARGEST_STACK = 8 * MIB /* an address further off than this is not just beyond the copy */
};

struct walk {
	struct walker *walker;
	const struct arch *arch;
	const struct code_map *code;
	struct stack stack;
	struct registers registers;
	const struct code_region *region; /* of the current frame */
	bool is_interrupted; /* the frame was stopped by a sample or a signal, not in a call */
	bool came_by_frame_pointer;
	bool tracks_all_registers;
	uint64_t *next_entry;
	uint64_t unlinked_sp; /* a frame with this stack pointer is only a return address */
	uint64_t missed;      /* the last stack address that was not in the copy */
	int pid;
};

static inline struct rule cached(struct walker *walker, const struct code_region *region,
				 uint64_t address, enum rule_question question)
{
	return rule_cache_get(walker->cache, walker->arch, region->code,
			      region_file_offset(region, address), question);
}

static inline enum call_site call_site_at(struct walker *walker, const struct code_map *code,
					  uint64_t address)
{
	const struct code_region *region = code_map_find(code, address - 1);

	return region ? cached(walker, region, address, ASK_CALL_SITE).kind : NOT_A_CALL;
}

static inline uint64_t *register_at(struct walk *walk, unsigned number)
{
	return &walk->registers.values[number];
}

static inline bool knows(const struct walk *walk, unsigned number)
{
	return walk->registers.known & BIT(number);
}

static inline bool walk_read(struct walk *walk, uint64_t address, uint64_t *value)
{
	if (stack_read_word(&walk->stack, address, walk->arch->word_size, value))
		return true;
	walk->missed = address;
	return false;
}

static inline bool is_after_call(struct walk *walk, uint64_t address)
{
	enum call_site site = call_site_at(walk->walker, walk->code, address);

	return site == CALL || site == CALL_TO_DESCRIBED_FRAME;
}

static inline void keep_only(struct walk *walk, uint64_t registers)
{
	walk->registers.known &= registers;
}

static inline uint64_t frame_registers(const struct arch *arch)
{
	return BIT(arch->pc) | BIT(arch->sp) | BIT(arch->fp);
}

/* For a frame that was returned to but never called from: it is at its address, not before it. */
static inline void restate_as_exact(struct walk *walk)
{
	if (walk->is_interrupted)
		return;
	walk->next_entry[-1] = PERF_CONTEXT_USER;
	*walk->next_entry++ = *register_at(walk, walk->arch->pc);
}

/* The function of a fiber returns to an address that no call pushed, and that ends its stack. */
static inline bool ends_at_planted_address(struct walk *walk)
{
	if (walk->is_interrupted || is_after_call(walk, *register_at(walk, walk->arch->pc)))
		return false;
	restate_as_exact(walk);
	return true;
}

static inline int step_by_rule(struct walk *walk, struct rule rule)
{
	const struct arch *arch = walk->arch;
	unsigned base = rule.kind == RULE_FROM_SP ? arch->sp : arch->fp;
	uint64_t *pc = register_at(walk, arch->pc), *sp = register_at(walk, arch->sp);
	uint64_t cfa = *register_at(walk, base) + (uint64_t)rule.cfa_offset;

	/* Only a function that has called nothing can be without a frame. */
	if (!knows(walk, base) || cfa < *sp + !walk->is_interrupted)
		return WALK_NO_WAY_ON;
	if (!rule.return_address_offset) {
		if (!walk->is_interrupted || !registers_get(&walk->registers, arch->link, pc))
			return WALK_NO_WAY_ON;
	} else if (!walk_read(walk, cfa + (uint64_t)rule.return_address_offset, pc)) {
		return WALK_OUT_OF_STACK;
	}
	/* A slot that is not on the stack any more has been popped into its register. */
	if (rule.fp_offset &&
	    walk_read(walk, cfa + (uint64_t)rule.fp_offset, register_at(walk, arch->fp)))
		walk->registers.known |= BIT(arch->fp);
	registers_set(&walk->registers, arch->sp, cfa);
	keep_only(walk, frame_registers(arch));
	walk->is_interrupted = walk->came_by_frame_pointer = false;
	return STEPPED;
}

/* For the rules from RULE_GO_EXIT on. */
int step_over_go_frame(struct walk *walk, struct rule rule);
bool is_in_go(const struct walk *walk, uint64_t address);
int step_without_cfi(struct walk *walk, enum rule_kind kind);
int step_by_code(struct walk *walk);
/* After a call, or at the return from a signal handler, which nothing called. Takes the walk. */
bool may_return_to(void *context, uint64_t address);

/* Whether the call before a return address runs the code of the current frame, which is in a file.
 */
enum call_lead {
	LEADS_ELSEWHERE,
	MAY_LEAD_HERE,
	LEADS_HERE
} call_leads_here(struct walk *walk, uint64_t return_address);
