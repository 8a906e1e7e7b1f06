/* Steps over a frame that has no CFI, by its frame pointer or its code, and never by a guess. */
#include "unwind/walk.h"

enum {
	ENTRY_STUB_FRAME = 96 /* the least that HotSpot's takes below its frame pointer */
};

/* A call, or the return from a signal handler, which nothing called. */
static bool may_return_to(void *context, uint64_t address)
{
	struct walk *walk = context;

	address &= walk->walker->address_mask;
	enum call_site site = call_site_at(walk->walker, walk->code, address);
	const struct code_region *region = code_map_find(walk->code, address - 1);

	return site == CALL || site == CALL_TO_DESCRIBED_FRAME ||
	       (region &&
		cached(walk->walker, region, address - 1, ASK_RULE).kind == RULE_SIGNAL_RETURN);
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

	if (!knows(walk, arch->fp) || fp % 8 || fp < *register_at(walk, arch->sp))
		return WALK_NO_WAY_ON;
	if (!stack_read(&walk->stack, fp, &caller_fp) ||
	    !stack_read(&walk->stack, fp + 8, &return_address))
		return fp - walk->stack.start < 8 * MIB ? WALK_OUT_OF_STACK : WALK_NO_WAY_ON;
	if (!return_address && !caller_fp && walk->came_by_frame_pointer)
		return WALK_WHOLE;
	/* If the call went to a function with CFI, the frame is that one's: we would skip to it. */
	if (!may_return_to(walk, return_address) ||
	    call_site_at(walk->walker, walk->code, return_address & walk->walker->address_mask) ==
		    CALL_TO_DESCRIBED_FRAME)
		return WALK_NO_WAY_ON;
	if (walk->region->code->is_generated && may_hide_frames(walk, fp, return_address) &&
	    !(arch->owns_frame && arch->owns_frame(frame)))
		return WALK_NO_WAY_ON;
	*register_at(walk, arch->pc) = return_address;
	*register_at(walk, arch->fp) = caller_fp;
	registers_set(&walk->registers, arch->sp, fp + 16);
	/* With a link register the pair may be anywhere in its frame: this is only a lower bound.
	 */
	keep_only(walk, frame_registers(arch) & ~(arch->link != NO_REGISTER ? BIT(arch->sp) : 0));
	walk->is_interrupted = false;
	walk->came_by_frame_pointer = true;
	return STEPPED;
}

int step_without_cfi(struct walk *walk, enum rule_kind kind)
{
	const struct arch *arch = walk->arch;
	struct bare_leaf leaf = { &walk->registers, &walk->stack,  walk->region,
				  walk->pid,	    may_return_to, walk };
	bool is_compiled = !walk->region->code->is_generated;

	if (kind == RULE_BEFORE_PLANTED && !walk->is_interrupted) {
		restate_as_exact(walk);
		return WALK_WHOLE;
	}
	if (walk->unlinked_sp && walk->unlinked_sp == *register_at(walk, arch->sp))
		return step_by_rule(walk,
				    (struct rule){ .cfa_offset = 8, .return_address_offset = -8 });
	enum leaf_step outcome = walk->is_interrupted ? arch->step_unlinked(&leaf) : LEAF_IS_LINKED;

	if (outcome == LEAF_IS_UNCLEAR)
		return WALK_NO_WAY_ON;
	if (outcome == LEAF_STEPPED_TO_UNLINKED)
		walk->unlinked_sp = *register_at(walk, arch->sp);
	if (outcome != LEAF_IS_LINKED) {
		walk->is_interrupted = false;
		return STEPPED;
	}
	if (is_compiled && walk->is_interrupted && arch->is_new_thread &&
	    arch->is_new_thread(&leaf))
		return WALK_WHOLE;
	/* The ABIs mark the outermost frame with a frame pointer of 0. To a JIT it is just a 0. */
	if (is_compiled && knows(walk, arch->fp) && !*register_at(walk, arch->fp) &&
	    (walk->came_by_frame_pointer || kind == RULE_NO_CFI_NEAR_ENTRY))
		return WALK_WHOLE;
	return step_by_frame_pointer(walk, &leaf);
}
