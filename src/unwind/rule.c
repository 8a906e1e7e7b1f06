/* Reduces the CFI of an address, or the lack of it, to a rule. */
#include "unwind/rule.h"

#include "unwind/cfi_row.h"
#include "unwind/go_rule.h"
#include "unwind/instruction.h"
#include "unwind/v8.h"

static bool is_readable(const struct arch *arch, const struct code *code)
{
	return code->elf && arch_runs(arch, code->elf);
}

static bool reduce_saved(struct cfi_rule saved, int16_t *offset)
{
	*offset = (int16_t)(saved.kind == CFI_AT_OFFSET ? saved.operand : 0);
	return saved.kind == CFI_SAME || (*offset && *offset == saved.operand);
}

static struct rule reduce(const struct arch *arch, const struct cfi_entry *entry,
			  uint64_t elf_address)
{
	struct cfi_row row;

	if (!arch_row_at(arch, entry, elf_address, &row))
		return (struct rule){ .kind = RULE_UNREADABLE };
	struct cfi_rule return_address = row.registers[entry->return_column];
	struct rule rule = { .kind = row.cfa_register == arch->sp ? RULE_FROM_SP : RULE_FROM_FP,
			     .cfa_offset = row.cfa_offset };

	if (return_address.kind == CFI_UNDEFINED)
		return (struct rule){ .kind = RULE_OUTERMOST };
	bool fits = !entry->is_signal_frame && !row.cfa_expression &&
		    rule.cfa_offset == row.cfa_offset &&
		    (row.cfa_register == arch->sp || row.cfa_register == arch->fp) &&
		    row.registers[arch->sp].kind == CFI_SAME &&
		    reduce_saved(return_address, &rule.return_address_offset) &&
		    reduce_saved(row.registers[arch->fp], &rule.fp_offset) &&
		    (rule.return_address_offset || entry->return_column == arch->link);

	return fits ? rule : (struct rule){ .kind = RULE_GENERAL };
}

/* From the byte before it, where a return address is looked up, to the end of its system call. */
static bool make_signal_return(const struct arch *arch, const struct elf_image *elf,
			       uint64_t file_offset, struct rule *out)
{
	for (size_t i = 0; i < arch->signal_return_count; i++) {
		const struct signal_return *form = &arch->signal_returns[i];
		size_t size = 2 * (size_t)form->size + 1;
		uint8_t code[32];
		const uint8_t *found = elf_read(elf, file_offset - form->size, code, size)
					       ? memmem(code, size, form->code, form->size)
					       : NULL;

		if (!found)
			continue;
		*out = (struct rule){ .kind = RULE_SIGNAL_RETURN,
				      .cfa_offset =
					      form->context_offset -
					      (found < code + form->size ? form->popped : 0) };
		return true;
	}
	return false;
}

/* Assemblers and naked functions leave an FDE without a row, whatever the code does to the stack.
 */
static bool has_moved_sp_unsaid(const struct arch *arch, const struct code *code,
				const struct cfi_entry *entry, uint64_t file_offset, uint64_t size)
{
	enum {
		LONGEST_SWITCH = 512 /* bytes of a function that switches stacks */
	};
	uint8_t bytes[LONGEST_SWITCH + LONGEST_INSTRUCTION] = { 0 };
	struct instruction next;

	if (entry->end - entry->start > LONGEST_SWITCH)
		return false;
	for (struct cursor program = entry->program; cursor_has_more(&program);)
		if (cursor_u8(&program))
			return false;
	if (!size || !elf_read(code->elf, file_offset - size, bytes, size + 1))
		return false;
	for (size_t at = 0; at < size; at += next.size) {
		arch->describe(bytes + at, &next);
		for (size_t i = 0; i < next.move_count && at + next.size <= size; i++)
			if (next.moves[i].subject == arch->sp && next.moves[i].kind != MOVE_STORE &&
			    next.moves[i].kind != MOVE_PUSH)
				return true;
	}
	return false;
}

static struct rule reduce_if_true(const struct arch *arch, const struct code *code,
				  const struct cfi_entry *entry, uint64_t file_offset,
				  uint64_t elf_address)
{
	struct rule rule = reduce(arch, entry, elf_address);

	if (rule.kind > RULE_FROM_FP)
		return rule;
	/* Some hand-written CFI counts pushes the wrong way, and ends up below the stack pointer.
	 */
	if (rule.kind == RULE_FROM_SP && arch->link == NO_REGISTER &&
	    rule.cfa_offset < arch->word_size)
		return (struct rule){ .kind = RULE_NO_CFI };
	bool has_frame = rule.kind == RULE_FROM_FP || rule.cfa_offset > arch->word_size;

	/* Without a call, the last byte is asked about only for the function that starts after it.
	 */
	if (has_frame ? elf_address + 1 == entry->end &&
				call_site_before(arch, code, file_offset + 1) == NOT_A_CALL
		      : has_moved_sp_unsaid(arch, code, entry, file_offset,
					    elf_address - entry->start))
		return (struct rule){ .kind = RULE_NO_CFI };
	return rule;
}

struct rule rule_make(const struct arch *arch, const struct code *code, uint64_t file_offset)
{
	struct cfi_entry entry;
	struct rule go_rule, signal_return;
	uint64_t elf_address;

	if (code->is_generated)
		return (struct rule){ .kind = RULE_IN_CHAIN };
	if (!is_readable(arch, code) || !elf_address_of(code->elf, file_offset, &elf_address))
		return (struct rule){ .kind = RULE_UNREADABLE };
	/* Go's own table comes first, so that stripping a program changes nothing. */
	bool is_go = go_rule_make(arch, code, elf_address, &go_rule);
	bool described = !is_go && code_find_entry(code, elf_address, &entry);

	/* The kernel's layout is surer than the CFI here, which is partial on arm64. */
	if ((!described || entry.is_signal_frame) &&
	    make_signal_return(arch, code->elf, file_offset, &signal_return))
		return signal_return;
	if (is_go)
		return go_rule;
	if (described)
		return reduce_if_true(arch, code, &entry, file_offset, elf_address);
	return (struct rule){ .kind = is_in_v8(arch, code, elf_address) ? RULE_IN_CHAIN
									: RULE_NO_CFI };
}

static bool has_described_frame(const struct arch *arch, const struct code *code,
				uint64_t elf_address)
{
	struct cfi_entry entry;

	if (!code_find_entry(code, elf_address, &entry) || entry.start != elf_address)
		return false;
	struct rule body = reduce(arch, &entry, entry.start + (entry.end - entry.start) / 2);

	/* With a link register, CFI counts from the stack pointer even if there is a frame. */
	return body.kind == RULE_FROM_FP || (arch->link != NO_REGISTER && body.fp_offset);
}

enum call_site call_site_before(const struct arch *arch, const struct code *code,
				uint64_t file_offset)
{
	uint8_t before[CALL_WINDOW];
	uint64_t elf_address;
	int64_t distance;

	/* Such code cannot be read, so it has the benefit of the doubt. */
	if (!is_readable(arch, code))
		return CALL;
	if (!elf_read(code->elf, file_offset - sizeof(before), before, sizeof(before)))
		return NOT_A_CALL;
	if (!arch->ends_in_call(before, &distance))
		return arch->ends_in_syscall(before) ? SYSTEM_CALL : NOT_A_CALL;
	if (distance && elf_address_of(code->elf, file_offset - 1, &elf_address) &&
	    has_described_frame(arch, code, elf_address + 1 + (uint64_t)distance))
		return CALL_TO_DESCRIBED_FRAME;
	return CALL;
}
