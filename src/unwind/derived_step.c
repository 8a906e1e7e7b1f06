/*
 * Steps over a frame of a file that has no CFI for it, by the layout that its code shows. The word
 * that it finds is taken for a return address only if the call before it can have led to the frame.
 */
#include "unwind/analysis.h"
#include "unwind/walk.h"

_Static_assert(sizeof(struct analysis) <= ANALYSIS_SIZE, "it lies in the cache of rules");

static struct analysis *analysis_of(const struct walk *walk)
{
	return (struct analysis *)walk->walker->cache->analysis;
}

static int evaluate(struct walk *walk, struct value value, uint64_t *out)
{
	if (!registers_get(&walk->registers, value.base, out))
		return WALK_NO_WAY_ON;
	*out += (uint64_t)value.offset;
	if (value.is_loaded && !walk_read(walk, *out, out))
		return *out - walk->stack.start < LARGEST_STACK ? WALK_OUT_OF_STACK
								: WALK_NO_WAY_ON;
	*out += (uint64_t)value.addend;
	return STEPPED;
}

struct caller {
	uint64_t pc, sp, fp;
	bool knows_fp;
};

static int find_caller(struct walk *walk, const struct layout *layout, struct caller *out)
{
	int outcome = evaluate(walk, layout->sp, &out->sp);

	if (outcome != STEPPED)
		return outcome;
	/* Only a function that has called nothing can be without a frame. */
	if (out->sp < walk->registers.values[walk->arch->sp] + !walk->is_interrupted)
		return WALK_NO_WAY_ON;
	out->knows_fp = evaluate(walk, layout->fp, &out->fp) == STEPPED;
	if (layout->pc.base != BASE_UNKNOWN)
		outcome = evaluate(walk, layout->pc, &out->pc);
	else if (!walk_read(walk, out->sp - walk->arch->word_size, &out->pc))
		outcome = out->sp - walk->stack.start < LARGEST_STACK ? WALK_OUT_OF_STACK
								      : WALK_NO_WAY_ON;
	out->pc &= walk->walker->address_mask;
	return outcome;
}

enum call_lead call_leads_here(struct walk *walk, uint64_t return_address)
{
	const struct code_region *region = code_map_find(walk->code, return_address - 1);
	const struct code *here = walk->region->code;
	uint64_t pc = *register_at(walk, walk->arch->pc) - !walk->is_interrupted, elf_address;

	if (!region || !region->code->elf || !arch_runs(walk->arch, region->code->elf))
		return MAY_LEAD_HERE;
	struct reach reach = analysis_reach(analysis_of(walk), walk->arch, region->code,
					    region_file_offset(region, return_address));

	if (reach.end == UINT64_MAX)
		return MAY_LEAD_HERE;
	return region->code == here &&
			       elf_address_of(here->elf, region_file_offset(walk->region, pc),
					      &elf_address) &&
			       reach.start <= elf_address && elf_address < reach.end
		       ? LEADS_HERE
		       : LEADS_ELSEWHERE;
}

static bool accepts(struct walk *walk, const struct caller *caller, bool is_guess,
		    enum evidence evidence)
{
	/* Just after a call the link register is stale, as where a thread is about to exit. */
	if (evidence == FROM_ANYWHERE && walk->is_interrupted && walk->arch->link != NO_REGISTER &&
	    *register_at(walk, walk->arch->pc) - caller->pc <= 16)
		return false;
	if (is_after_call(walk, caller->pc)) {
		enum call_lead lead = call_leads_here(walk, caller->pc);

		/* A stale address on top of a frame is not where the ABI puts a live one. */
		return lead == LEADS_HERE ||
		       (lead == MAY_LEAD_HERE && !(is_guess && caller->sp % STACK_ALIGNMENT));
	}
	/* Whoever made the stack may have put there an address that no call pushed, or 0. */
	return may_return_to(walk, caller->pc) ||
	       (evidence == FROM_ENTRY && !is_guess &&
		(!caller->pc || code_map_find(walk->code, caller->pc - 1)));
}

static int try_layout(struct walk *walk, enum evidence evidence)
{
	const struct arch *arch = walk->arch;
	struct layout layout =
		analysis_layout(analysis_of(walk), arch, walk->region->code,
				region_file_offset(walk->region, *register_at(walk, arch->pc)),
				!walk->is_interrupted, evidence);
	struct caller caller = { 0 };

	if (layout.kind != LAYOUT_FOUND)
		return layout.kind == LAYOUT_OUTERMOST ? WALK_WHOLE : WALK_NO_WAY_ON;
	/* After a step by frame pointer with a link register, only that pointer is known. */
	if (!knows(walk, arch->sp) && knows(walk, arch->fp) && layout.fp.base == arch->sp &&
	    layout.fp.is_loaded)
		registers_set(&walk->registers, arch->sp,
			      *register_at(walk, arch->fp) - (uint64_t)layout.fp.offset);
	int outcome = find_caller(walk, &layout, &caller);

	if (outcome != STEPPED)
		return outcome;
	if (!accepts(walk, &caller, layout.is_guess, evidence))
		return WALK_NO_WAY_ON;
	if (!caller.pc)
		return WALK_WHOLE;
	/* Code without a frame has kept the registers that its caller's CFI may count from. */
	if (caller.sp > *register_at(walk, arch->sp) + arch->word_size)
		keep_only(walk, 0);
	registers_set(&walk->registers, arch->pc, caller.pc);
	registers_set(&walk->registers, arch->sp, caller.sp);
	registers_set(&walk->registers, arch->fp, caller.fp);
	keep_only(walk, caller.knows_fp ? UINT64_MAX : ~BIT(arch->fp));
	walk->is_interrupted = walk->came_by_frame_pointer = false;
	return STEPPED;
}

int step_by_code(struct walk *walk)
{
	int outcome = try_layout(walk, FROM_ANYWHERE);

	return outcome == WALK_NO_WAY_ON ? try_layout(walk, FROM_ENTRY) : outcome;
}
