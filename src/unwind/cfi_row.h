/* Interpreting an FDE: where the caller's registers are, at one address. Signal-safe. */
#pragma once

#include "unwind/cfi_table.h"
#include "unwind/machine.h"

enum cfi_rule_kind {
	CFI_SAME, /* also what a register has when nothing is said of it */
	CFI_UNDEFINED,
	CFI_AT_OFFSET, /* saved at CFA + operand */
	CFI_IS_OFFSET,
	CFI_IN_REGISTER,
	CFI_AT_EXPRESSION, /* the operand is for cfi_expression() */
	CFI_IS_EXPRESSION,
};

struct cfi_rule {
	enum cfi_rule_kind kind;
	int32_t operand;
};

/* The CFA, or canonical frame address, is the stack pointer before the call. */
struct cfi_row {
	uint32_t cfa_register;
	int32_t cfa_offset;
	int32_t cfa_expression; /* used instead, unless it is 0 */
	struct cfi_rule registers[REGISTER_COUNT];
};

/* False if the FDE is malformed. */
bool cfi_row_at(const struct cfi_entry *entry, uint64_t elf_address, struct cfi_row *out);
struct cursor cfi_expression(const struct cfi_entry *entry, int32_t operand);
