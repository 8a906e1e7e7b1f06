/* What a call leads to: whether it returns, and which code it runs. */
#include "unwind/analysis.h"

static const struct reach anywhere = { 0, UINT64_MAX };

static struct search *begin_at(struct analysis *analysis, uint64_t elf_address)
{
	search_begin(&analysis->in_callee, &analysis->reader);
	path_begin(&analysis->in_callee.path, elf_address);
	return &analysis->in_callee;
}

static void advance(struct search *search, const struct instruction *instruction)
{
	if (is_call(instruction))
		search_pass_call(search, instruction,
				 (struct callee){ SURELY_RETURNS, .is_leaf = true });
	else
		search_execute(search, instruction);
}

static bool may_go_anywhere(const struct instruction *instruction)
{
	return instruction->control == JUMPS_BY_SLOT || instruction->control == JUMPS_INDIRECTLY ||
	       instruction->control == IS_UNKNOWN;
}

/* A path that falls out of its function at a call returns with that function's frame left over. */
static struct callee examine(struct analysis *analysis, uint64_t elf_address)
{
	const struct arch *arch = analysis->reader.arch;
	struct search *search = begin_at(analysis, elf_address);
	struct callee callee = { NEVER_RETURNS, .is_leaf = true };

	for (struct instruction next;
	     (callee.kind != SURELY_RETURNS || callee.is_leaf) && search_next(search, &next);
	     advance(search, &next)) {
		struct value sp = search->path.registers[arch->sp];
		bool returns = next.control == RETURNS;
		/* In 32-bit code, its own callees may have taken that much off the stack. */
		bool may_return = returns ? !value_counts_from(sp, arch->sp) || arch->word_size == 4
					  : may_go_anywhere(&next);

		callee.is_leaf &= !is_call(&next) && next.control != JUMPS_BY_SLOT;
		if (returns && value_equal(sp, value_of_register(arch->sp)))
			callee = (struct callee){ SURELY_RETURNS, next.popped, callee.is_leaf };
		else if (may_return && callee.kind == NEVER_RETURNS)
			callee.kind = MAY_RETURN;
	}
	if (search->is_incomplete && callee.kind == NEVER_RETURNS)
		callee.kind = MAY_RETURN;
	callee.is_leaf &= callee.kind == SURELY_RETURNS;
	return callee;
}

struct callee analysis_callee(struct analysis *analysis, uint64_t elf_address)
{
	uint64_t key = analysis_key(analysis, elf_address);
	struct known_callee *known = &analysis->callees[hash_slot(key, CALLEE_BITS)];

	if (known->key != key)
		*known = (struct known_callee){ key, examine(analysis, elf_address) };
	return known->callee;
}

static struct reach measure(struct analysis *analysis, uint64_t elf_address)
{
	struct search *search = begin_at(analysis, elf_address);
	struct reach reach = { elf_address, elf_address };

	for (struct instruction next; search_next(search, &next); advance(search, &next)) {
		if (may_go_anywhere(&next))
			return anywhere;
		reach = (struct reach){ MIN(reach.start, search->path.pc),
					MAX(reach.end, search->path.pc + next.size) };
	}
	return search->is_incomplete ? anywhere : reach;
}

static struct reach reach_of_call(struct analysis *analysis, uint64_t file_offset)
{
	struct instruction call;
	uint64_t last_byte;

	if (!elf_address_of(analysis->reader.code->elf, file_offset - 1, &last_byte) ||
	    !code_reader_call_before(&analysis->reader, last_byte + 1, &call) ||
	    call.control != CALLS)
		return anywhere;
	uint64_t callee = last_byte + 1 + (uint64_t)call.distance;
	uint64_t key = analysis_key(analysis, callee);
	struct known_reach *known = &analysis->reaches[0][hash_slot(key, CALLEE_BITS)];

	if (known->key != key)
		*known = (struct known_reach){ key, measure(analysis, callee) };
	return known->reach;
}

struct reach analysis_reach(struct analysis *analysis, const struct arch *arch,
			    const struct code *code, uint64_t file_offset)
{
	analysis->reader.arch = arch;
	analysis->reader.code = code;
	uint64_t key = analysis_key(analysis, file_offset);
	struct known_reach *known = &analysis->reaches[1][hash_slot(key, CALLEE_BITS)];

	if (known->key != key)
		*known = (struct known_reach){ key, reach_of_call(analysis, file_offset) };
	return known->reach;
}
