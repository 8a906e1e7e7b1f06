/* Every CFI row of real binaries, and the rule made from it, against libdw's reading. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/file.h"
#include "base/scoped.h"
#include "support/binaries.h"
#include "support/check.h"
#include "unwind/cfi_row.h"
#include "unwind/rule.h"

struct place {
	const struct arch *arch;
	const struct code *code;
	uint64_t elf_address;
	Dwarf_Frame *theirs;
	struct cfi_entry entry;
};

#define agree(place, condition)                                                    \
	do {                                                                       \
		if (!(condition))                                                  \
			fail_msg("at %#lx: %s", (place)->elf_address, #condition); \
	} while (0)

/* A register's rule as libdw has it. For an expression, the operations of the CFI itself. */
struct their_rule {
	struct cfi_rule rule;
	const Dwarf_Op *operations;
	size_t count;
};

static struct their_rule their_register(const struct place *place, unsigned number)
{
	Dwarf_Op simple[3], *ops;
	size_t count;

	agree(place, dwarf_frame_register(place->theirs, (int)number, simple, &ops, &count) == 0);
	if (!count)
		return (struct their_rule){ .rule.kind = ops ? CFI_UNDEFINED : CFI_SAME };
	if (ops[0].atom == DW_OP_regx)
		return (struct their_rule){ .rule = { CFI_IN_REGISTER, (int32_t)ops[0].number } };
	bool is_value = ops[count - 1].atom == DW_OP_stack_value;
	bool pushes_cfa = ops[0].atom == DW_OP_call_frame_cfa;

	count -= is_value + pushes_cfa;
	if (ops == simple)
		return (struct their_rule){ .rule = { is_value ? CFI_IS_OFFSET : CFI_AT_OFFSET,
						      count ? (int32_t)ops[1].number : 0 } };
	return (struct their_rule){ { is_value ? CFI_IS_EXPRESSION : CFI_AT_EXPRESSION, 0 },
				    ops + pushes_cfa,
				    count };
}

static void compare_expression(const struct place *place, int32_t operand, const Dwarf_Op *ops,
			       size_t count)
{
	struct cursor ours = cfi_expression(&place->entry, operand);

	agree(place, count && !ours.failed);
	for (size_t i = 0; i < count; i++)
		agree(place, ops[i].offset < ours.left && ours.at[ops[i].offset] == ops[i].atom);
}

static void compare_register(const struct place *place, unsigned number, struct cfi_rule ours)
{
	struct their_rule theirs = their_register(place, number);

	/* Of a register that the CFI does not mention, libdw says what the ABI does. */
	if (ours.kind == CFI_SAME && (theirs.rule.kind == CFI_UNDEFINED ||
				      (number == place->arch->sp &&
				       theirs.rule.kind == CFI_IS_OFFSET && !theirs.rule.operand)))
		return;
	agree(place, ours.kind == theirs.rule.kind);
	if (theirs.operations)
		compare_expression(place, ours.operand, theirs.operations, theirs.count);
	else
		agree(place, ours.operand == theirs.rule.operand);
}

static void compare_row(const struct place *place, const Dwarf_Op *cfa, size_t cfa_count)
{
	struct cfi_row row;

	agree(place, cfi_row_at(&place->entry, place->elf_address, &row));
	if (row.cfa_expression)
		compare_expression(place, row.cfa_expression, cfa, cfa_count);
	else
		agree(place, cfa_count == 1 && cfa->atom == DW_OP_bregx &&
				     cfa->number == row.cfa_register &&
				     (int64_t)cfa->number2 == row.cfa_offset);
	for (unsigned number = 0; number <= place->arch->pc; number++)
		compare_register(place, number, row.registers[number]);
}

static bool is_saved_at(struct cfi_rule theirs, int16_t offset)
{
	return offset ? theirs.kind == CFI_AT_OFFSET && theirs.operand == offset
		      : theirs.kind == CFI_SAME;
}

/* Gives whether the rule spares the walker the interpreter. */
static bool compare_rule(const struct place *place, const Dwarf_Op *cfa, size_t cfa_count)
{
	const struct arch *arch = place->arch;
	uint64_t file_offset;

	agree(place, elf_offset_of(place->code->elf, place->elf_address, &file_offset));
	struct rule rule = rule_make(arch, place->code, file_offset);
	struct cfi_rule return_address = their_register(place, place->entry.return_column).rule;

	/* The ABI has nothing to say of a return address that is kept in a scratch register. */
	if (place->entry.return_column != MIN(arch->link, arch->pc)) {
		agree(place, rule.kind == RULE_GENERAL);
		return false;
	}
	agree(place, (rule.kind == RULE_OUTERMOST) == (return_address.kind == CFI_UNDEFINED));
	if (rule.kind == RULE_OUTERMOST || rule.kind == RULE_GENERAL)
		return false;
	if (place->entry.is_signal_frame) {
		agree(place, rule.kind == RULE_SIGNAL_RETURN);
		return false;
	}
	/* The end of a function that no call ends, or a frame that an empty FDE is silent about. */
	if (rule.kind == RULE_NO_CFI) {
		agree(place, place->elf_address + 1 == place->entry.end ||
				     (int64_t)cfa->number2 <= arch->word_size);
		return false;
	}
	agree(place, rule.kind == RULE_FROM_SP || rule.kind == RULE_FROM_FP);
	agree(place, cfa_count == 1 && cfa->atom == DW_OP_bregx);
	agree(place, cfa->number == (rule.kind == RULE_FROM_SP ? arch->sp : arch->fp));
	agree(place, (int64_t)cfa->number2 == rule.cfa_offset);
	agree(place, is_saved_at(return_address, rule.return_address_offset));
	agree(place, is_saved_at(their_register(place, arch->fp).rule, rule.fp_offset));
	return true;
}

static bool compare_at(struct place *place, uint64_t elf_address)
{
	Dwarf_Op *cfa;
	size_t count;
	bool is_signal_frame;
	int return_column = dwarf_frame_info(place->theirs, NULL, NULL, &is_signal_frame);

	place->elf_address = elf_address;
	agree(place, cfi_table_find(&place->code->eh_frame, elf_address, &place->entry));
	agree(place, place->entry.return_column == (uint64_t)return_column);
	agree(place, place->entry.is_signal_frame == is_signal_frame);
	agree(place, dwarf_frame_cfa(place->theirs, &cfa, &count) == 0);
	compare_row(place, cfa, count);
	return compare_rule(place, cfa, count);
}

struct tally {
	size_t rows, reduced, undescribed_bytes;
};

/* libdw alone decides where rows begin and end, so an FDE that we miss is noticed. */
static void compare_section(struct place *place, Dwarf_CFI *cfi, const Elf64_Shdr *section,
			    struct tally *tally)
{
	for (uint64_t at = section->sh_addr, end; at < section->sh_addr + section->sh_size;
	     at = end) {
		if (dwarf_cfi_addrframe(cfi, at, &place->theirs)) {
			place->elf_address = at;
			agree(place, !cfi_table_find(&place->code->eh_frame, at, &place->entry));
			tally->undescribed_bytes++;
			end = at + 1;
			continue;
		}
		dwarf_frame_info(place->theirs, NULL, &end, NULL);
		tally->rows++;
		tally->reduced += compare_at(place, at);
		if (end - 1 != at)
			compare_at(place, end - 1);
		free(place->theirs);
	}
}

static void compare_file(const char *path, size_t fewest_rows)
{
	struct binary *binary = open_binary(path);
	const struct elf_image *image = binary->code.elf;
	struct place place = { .arch = image->machine == EM_AARCH64 ? &arch_arm64 : &arch_x86_64,
			       .code = &binary->code };
	struct tally tally = { 0 };

	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(image->fd, ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);

	assert_non_null(cfi);
	for (size_t i = 0; i < image->section_count; i++)
		if (image->sections[i].sh_flags & SHF_EXECINSTR)
			compare_section(&place, cfi, &image->sections[i], &tally);
	dwarf_cfi_end(cfi);
	elf_end(elf);
	binary_free(binary);
	print_message("%zu rows, %zu reduced; %zu bytes without CFI\n", tally.rows, tally.reduced,
		      tally.undescribed_bytes);
	assert_true(tally.rows >= fewest_rows);
	assert_true(percent(tally.reduced, tally.rows) > 95);
}

static void compare_toolchain_file(const char *kind, const char *name, size_t fewest_rows)
{
	scoped_buffer path = { 0 };

	compare_file(toolchain_path(&path, kind, name), fewest_rows);
}

TEST(the_compiler)
{
	compare_toolchain_file("prog", "cc1plus", 150000);
}

TEST(libc)
{
	compare_toolchain_file("file", "libc.so.6", 10000);
}

TEST(libstdcxx)
{
	compare_toolchain_file("file", "libstdc++.so.6", 10000);
}

TEST(the_dynamic_loader)
{
	bool is_x86 = ARCH_NATIVE->elf_machine == EM_X86_64;

	compare_toolchain_file("file", is_x86 ? "ld-linux-x86-64.so.2" : "ld-linux-aarch64.so.1",
			       800);
}

TEST(libcrypto)
{
	compare_toolchain_file("file", "libcrypto.so.3", 30000);
}

TEST(libc_of_arm64)
{
	compare_file("/usr/aarch64-linux-gnu/lib/libc.so.6", 10000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_compiler), cmocka_unit_test(libc),
		cmocka_unit_test(libstdcxx),	cmocka_unit_test(the_dynamic_loader),
		cmocka_unit_test(libcrypto),	cmocka_unit_test(libc_of_arm64),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
