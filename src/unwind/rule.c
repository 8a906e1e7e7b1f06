/* Reduces the CFI of an address, or the lack of it, to a rule. */
#include "unwind/rule.h"

#include "unwind/cfi_row.h"
#include "unwind/go_rule.h"

enum {
	ENTRY_CODE_SIZE = 256
};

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
static bool is_in_sigreturn(const struct arch *arch, const struct elf_image *elf,
			    uint64_t file_offset)
{
	uint8_t code[32];
	size_t size = arch->sigreturn_size;

	return elf_read(elf, file_offset - size, code, 2 * size + 1) &&
	       memmem(code, 2 * size + 1, arch->sigreturn_code, size);
}

static enum rule_kind kind_without_cfi(const struct arch *arch, const struct code *code,
				       uint64_t file_offset, uint64_t elf_address)
{
	struct cfi_entry next;

	if (code_find_entry(code, elf_address + 1, &next) &&
	    call_site_before(arch, code, file_offset + 1) == NOT_A_CALL)
		return RULE_BEFORE_PLANTED;
	return elf_address - code->elf->entry < ENTRY_CODE_SIZE ? RULE_NO_CFI_NEAR_ENTRY
								: RULE_NO_CFI;
}

struct rule rule_make(const struct arch *arch, const struct code *code, uint64_t file_offset)
{
	struct cfi_entry entry;
	struct rule go_rule;
	uint64_t elf_address;

	if (code->is_generated)
		return (struct rule){ .kind = RULE_NO_CFI };
	if (!is_readable(arch, code) || !elf_address_of(code->elf, file_offset, &elf_address))
		return (struct rule){ .kind = RULE_UNREADABLE };
	/* Go's own table comes first, so that stripping a program changes nothing. */
	bool is_go = go_rule_make(arch, code, elf_address, &go_rule);
	bool described = !is_go && code_find_entry(code, elf_address, &entry);

	/* The kernel's layout is surer than the CFI here, which is partial on arm64. */
	if ((!described || entry.is_signal_frame) && is_in_sigreturn(arch, code->elf, file_offset))
		return (struct rule){ .kind = RULE_SIGNAL_RETURN };
	if (is_go)
		return go_rule;
	if (described)
		return reduce(arch, &entry, elf_address);
	return (struct rule){ .kind = kind_without_cfi(arch, code, file_offset, elf_address) };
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
