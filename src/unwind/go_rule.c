/* Makes a rule from the size of a Go function's frame, and from its role in the runtime. */
#include "unwind/go_rule.h"

#include "base/text.h"

enum {
	LARGEST_FRAME = 4 * MIB
};

static const struct {
	const char *name;
	enum rule_kind kind;
} roles[] = {
	{ "runtime.asyncPreempt", RULE_GO_INJECTED },
	{ "runtime.sigpanic", RULE_GO_INJECTED },
	{ "runtime.sigpanic0", RULE_GO_INJECTED },
	{ "runtime.goexit", RULE_GO_EXIT },
	{ "runtime.mcall", RULE_GO_SCHEDULER },
	/* It is flagged as a top frame, but the kernel's signal frame lies beyond. */
	{ "runtime.sigtramp", RULE_FROM_SP },
	/* Since Go 1.17, flags say the same of these. */
	{ "runtime.mstart", RULE_OUTERMOST },
	{ "runtime.rt0_go", RULE_OUTERMOST },
	{ "runtime.asmcgocall", RULE_GO_SWITCH },
	{ "runtime.cgocallback", RULE_GO_SWITCH },
	{ "runtime.clone", RULE_GO_SWITCH },
	{ "runtime.gogo", RULE_GO_SWITCH },
	{ "runtime.jmpdefer", RULE_GO_SWITCH },
	{ "runtime.morestack", RULE_GO_SWITCH },
	{ "runtime.nanotime1", RULE_GO_SWITCH },
	{ "runtime.systemstack", RULE_GO_SWITCH },
	{ "runtime.walltime1", RULE_GO_SWITCH },
};

static enum rule_kind kind_of(const struct code *code, const struct go_function *function)
{
	for (size_t i = 0; i < COUNT_OF(roles); i++)
		if (same_string(function->name, roles[i].name))
			return roles[i].kind;
	if (function->flags & GO_TOP_FRAME || function->start == code->elf->entry)
		return RULE_OUTERMOST;
	return function->flags & GO_WRITES_SP ? RULE_GO_SWITCH : RULE_FROM_SP;
}

/* The call pushed the return address, and the frame pointer is saved right below it. */
static struct rule below_return_address(const struct go_function *function)
{
	int32_t size = function->frame_size;
	bool has_saved_fp = size == 8 || (size && !function->has_just_made_frame);

	return (struct rule){ .cfa_offset = size + 8,
			      .return_address_offset = -8,
			      .fp_offset = has_saved_fp ? -16 : 0 };
}

/* The link register is saved at the stack pointer, and the frame pointer below that. */
static struct rule above_link(const struct go_function *function)
{
	int32_t size = function->frame_size;

	if (size + 8 > INT16_MAX)
		return (struct rule){ .kind = RULE_GO_LARGE, .cfa_offset = size };
	return (struct rule){ .cfa_offset = size,
			      .return_address_offset = (int16_t)-size,
			      .fp_offset = (int16_t)(size ? -size - 8 : 0) };
}

bool go_rule_make(const struct arch *arch, const struct code *code, uint64_t elf_address,
		  struct rule *out)
{
	struct go_function function;

	if (!go_table_find(&code->go, elf_address, &function) || !function.has_frame_size)
		return false;
	enum rule_kind kind = kind_of(code, &function);

	if (function.frame_size < 0 || function.frame_size > LARGEST_FRAME) {
		*out = (struct rule){ .kind = RULE_UNREADABLE };
		return true;
	}
	*out = arch->link == NO_REGISTER ? below_return_address(&function) : above_link(&function);
	if (kind != RULE_FROM_SP)
		out->kind = kind;
	return true;
}

bool go_is_call_to(const struct arch *arch, const struct code *code, uint64_t return_offset,
		   uint64_t callee_offset)
{
	uint8_t before[CALL_WINDOW];
	struct go_function callee;
	uint64_t elf_address;
	int64_t distance;

	return elf_address_of(code->elf, callee_offset, &elf_address) &&
	       go_table_find(&code->go, elf_address, &callee) &&
	       elf_read(code->elf, return_offset - sizeof(before), before, sizeof(before)) &&
	       arch->ends_in_call(before, &distance) &&
	       return_offset + (uint64_t)distance == callee_offset - (elf_address - callee.start);
}
