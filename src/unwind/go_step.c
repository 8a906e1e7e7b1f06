/* Steps over the frames of Go that a plain rule does not describe. */
#include "unwind/go_rule.h"
#include "unwind/walk.h"

static int step_over_large_go_frame(struct walk *walk, struct rule rule)
{
	uint64_t *sp = register_at(walk, walk->arch->sp);

	if (!knows(walk, walk->arch->sp))
		return WALK_NO_WAY_ON;
	if (!stack_read(&walk->stack, *sp, register_at(walk, walk->arch->pc)))
		return WALK_OUT_OF_STACK;
	*sp += (uint64_t)rule.cfa_offset;
	keep_only(walk, frame_registers(walk->arch));
	walk->is_interrupted = walk->came_by_frame_pointer = false;
	return STEPPED;
}

static int step_out_of_injected_call(struct walk *walk, struct rule rule)
{
	const struct arch *arch = walk->arch;
	uint64_t *sp = register_at(walk, arch->sp), link;

	rule.kind = RULE_FROM_SP;
	int outcome = step_by_rule(walk, rule);

	if (outcome != STEPPED)
		return outcome;
	walk->is_interrupted = true;
	if (arch->link == NO_REGISTER)
		return STEPPED;
	/* The handler pushed the link register, since the call overwrites it. */
	if (!stack_read(&walk->stack, *sp, &link))
		return WALK_OUT_OF_STACK;
	registers_set(&walk->registers, arch->link, link);
	*sp += 16;
	return STEPPED;
}

/* Steps only if, with that stack pointer, the rule finds a call to this very function. */
static bool try_go_switch(struct walk *walk, struct rule rule, uint64_t sp)
{
	const struct code_region *region = walk->region;
	const struct code *code = region->code;
	struct walk trial = *walk;

	rule.kind = RULE_FROM_SP;
	registers_set(&trial.registers, walk->arch->sp, sp);
	if (step_by_rule(&trial, rule) != STEPPED)
		return false;
	uint64_t caller = *register_at(&trial, walk->arch->pc);
	uint64_t callee = *register_at(walk, walk->arch->pc) - !walk->is_interrupted;

	if (code_map_find(walk->code, caller) != region ||
	    !go_is_call_to(walk->arch, code, region_file_offset(region, caller),
			   region_file_offset(region, callee)))
		return false;
	*walk = trial;
	return true;
}

/* Its frame is at the stack pointer unless that has moved, or else at the frame pointer. */
static int step_over_go_switch(struct walk *walk, struct rule rule)
{
	const struct arch *arch = walk->arch;
	uint64_t sp, fp;

	/* By the time that it calls, it has moved; what lies there then is stale. */
	if (walk->is_interrupted && registers_get(&walk->registers, arch->sp, &sp) &&
	    try_go_switch(walk, rule, sp))
		return STEPPED;
	if (rule.kind == RULE_GO_SCHEDULER)
		return WALK_WHOLE;
	if (rule.fp_offset && registers_get(&walk->registers, arch->fp, &fp) &&
	    try_go_switch(walk, rule, fp - (uint64_t)(rule.fp_offset + rule.cfa_offset)))
		return STEPPED;
	return WALK_ON_OTHER_STACK;
}

int step_over_go_frame(struct walk *walk, struct rule rule)
{
	switch (rule.kind) {
	case RULE_GO_EXIT:
		restate_as_exact(walk);
		return WALK_WHOLE;
	case RULE_GO_LARGE:
		return step_over_large_go_frame(walk, rule);
	case RULE_GO_INJECTED:
		return step_out_of_injected_call(walk, rule);
	default:
		return step_over_go_switch(walk, rule);
	}
}

/* Go's functions preserve no registers, so their rules say all there is. */
bool is_in_go(const struct walk *walk, uint64_t address)
{
	const struct code *code = walk->region->code;
	struct go_function function;
	uint64_t elf_address;

	return code->go.count &&
	       elf_address_of(code->elf, region_file_offset(walk->region, address), &elf_address) &&
	       go_table_find(&code->go, elf_address, &function) && function.has_frame_size;
}
