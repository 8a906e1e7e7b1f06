/* Steps over a frame that has no CFI, by its frame pointer or its code, and never by a guess. */
#include "unwind/walk.h"

enum {
	ENTRY_STUB_FRAME = 96 /* the least that HotSpot's takes below its frame pointer */
};

bool may_return_to(void *context, uint64_t address)
{
	struct walk *walk = context;

	address &= walk->walker->address_mask;
	if (is_after_call(walk, address))
		return true;
	const struct code_region *region = code_map_find(walk->code, address - 1);

	return region &&
	       cached(walk->walker, region, address - 1, ASK_RULE).kind == RULE_SIGNAL_RETURN;
}

static bool is_generated(const struct walk *walk, uint64_t return_address)
{
	const struct code_region *region =
		code_map_find(walk->code, (return_address & walk->walker->address_mask) - 1);

	return region && region->code->is_generated;
}

static bool has_cfi(struct walk *walk, uint64_t return_address)
{
	uint64_t address = (return_address & walk->walker->address_mask) - 1;
	const struct code_region *region = code_map_find(walk->code, address);

	return region && region->code->elf &&
	       cached(walk->walker, region, address, ASK_RULE).kind <= RULE_GENERAL;
}

/*
 * Compiled Java may save the frame pointer without setting it, so that it stays that of the
 * interpreter or the entry stub further out. The saved copy and its return address give that away,
 * but such a pair may also be left over in a frame's unused slots. So it counts only under those
 * two: the stub returns to native code, and the interpreter notes the stack pointer of its call.
 */
static bool may_hide_frames(struct walk *walk, uint64_t fp, uint64_t return_address)
{
	uint64_t sp = *register_at(walk, walk->arch->sp), end = fp - ENTRY_STUB_FRAME, word;

	if (!has_cfi(walk, return_address)) {
		if (!stack_read(&walk->stack, fp - 16, &end))
			return false;
		/* Later versions count it in words from the frame pointer. */
		end = (int64_t)end < 0 ? fp + 8 * end : end;
		if (end > fp)
			return false;
	}
	/* An adapter that aligns the stack leaves a copy of the call that the walk came by. */
	for (uint64_t at = sp; at + 16 <= end && stack_read(&walk->stack, at, &word); at += 8)
		if (word == fp && stack_read(&walk->stack, at + 8, &word) &&
		    word != *register_at(walk, walk->arch->pc) && is_generated(walk, word))
			return true;
	return false;
}

static int step_by_frame_pointer(struct walk *walk, const struct bare_leaf *frame)
{
	const struct arch *arch = walk->arch;
	uint64_t fp = *register_at(walk, arch->fp), caller_fp, return_address;
	uint64_t word = arch->word_size;

	if (!knows(walk, arch->fp) || fp % word || fp < *register_at(walk, arch->sp))
		return WALK_NO_WAY_ON;
	if (!walk_read(walk, fp, &caller_fp) || !walk_read(walk, fp + word, &return_address))
		return fp - walk->stack.start < LARGEST_STACK ? WALK_OUT_OF_STACK : WALK_NO_WAY_ON;
	if (!return_address && !caller_fp && walk->came_by_frame_pointer)
		return WALK_WHOLE;
	/* If the call went to a function with CFI, the frame is that one's: we would skip to it. */
	if (!may_return_to(walk, return_address) ||
	    call_site_at(walk->walker, walk->code, return_address & walk->walker->address_mask) ==
		    CALL_TO_DESCRIBED_FRAME)
		return WALK_NO_WAY_ON;
	if (walk->region->code->is_generated && word == 8 &&
	    may_hide_frames(walk, fp, return_address) &&
	    !(arch->owns_frame && arch->owns_frame(frame)))
		return WALK_NO_WAY_ON;
	*register_at(walk, arch->pc) = return_address;
	*register_at(walk, arch->fp) = caller_fp;
	registers_set(&walk->registers, arch->sp, fp + 2 * word);
	/* With a link register the pair may be anywhere in its frame: this is only a lower bound.
	 */
	keep_only(walk, frame_registers(arch) & ~(arch->link != NO_REGISTER ? BIT(arch->sp) : 0));
	walk->is_interrupted = false;
	walk->came_by_frame_pointer = true;
	return STEPPED;
}

/* V8 calls some of its builtins without a frame, and nothing else. */
static bool is_calling_builtin(struct walk *walk)
{
	uint64_t callee = walk->next_entry[-2];
	const struct code_region *region = code_map_find(walk->code, callee);

	return region && !region->code->is_generated &&
	       cached(walk->walker, region, callee, ASK_RULE).kind == RULE_IN_CHAIN;
}

/* As runtimes keep their frames: all are in the chain of frame pointers, but perhaps the first. */
static int step_in_chain(struct walk *walk, const struct bare_leaf *leaf)
{
	const struct arch *arch = walk->arch;

	if (walk->unlinked_sp && walk->unlinked_sp == *register_at(walk, arch->sp))
		return step_by_rule(walk,
				    (struct rule){ .cfa_offset = 8, .return_address_offset = -8 });
	if (!walk->is_interrupted && arch->step_frameless && knows(walk, arch->sp) &&
	    is_calling_builtin(walk) && arch->step_frameless(leaf))
		return STEPPED;
	enum leaf_step outcome = LEAF_IS_LINKED;
	uint64_t top;

	if (walk->is_interrupted && arch->step_unlinked)
		outcome = arch->step_unlinked(leaf);
	else if (walk->is_interrupted && walk_read(walk, *register_at(walk, arch->sp), &top) &&
		 (top == *register_at(walk, arch->fp) || may_return_to(walk, top)))
		outcome = LEAF_IS_UNCLEAR;
	if (outcome == LEAF_IS_UNCLEAR)
		return WALK_NO_WAY_ON;
	if (outcome == LEAF_STEPPED_TO_UNLINKED)
		walk->unlinked_sp = *register_at(walk, arch->sp);
	if (outcome == LEAF_IS_LINKED)
		return step_by_frame_pointer(walk, leaf);
	walk->is_interrupted = false;
	return STEPPED;
}

/* Where no runtime's convention holds, the frame pointer may be that of any caller further out. */
static bool may_follow_chain(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	uint64_t fp, return_address;

	if (!registers_get(&walk->registers, arch->fp, &fp) ||
	    !walk_read(walk, fp + arch->word_size, &return_address))
		return false;
	return_address &= walk->walker->address_mask;
	return !walk->is_interrupted && is_after_call(walk, return_address) &&
	       call_leads_here(walk, return_address) == LEADS_HERE;
}

int step_without_cfi(struct walk *walk, enum rule_kind kind)
{
	struct bare_leaf leaf = { &walk->registers, &walk->stack,  walk->region,
				  walk->pid,	    may_return_to, walk };

	if (kind == RULE_IN_CHAIN)
		return step_in_chain(walk, &leaf);
	if (ends_at_planted_address(walk))
		return WALK_WHOLE;
	int outcome = step_by_code(walk);

	if (outcome == STEPPED || outcome == WALK_WHOLE)
		return outcome;
	if (walk->is_interrupted &&
	    walk->arch->is_new_thread(&leaf, *register_at(walk, walk->arch->pc)))
		return WALK_WHOLE;
	return outcome == WALK_NO_WAY_ON && may_follow_chain(walk) ? step_in_chain(walk, &leaf)
								   : outcome;
}
