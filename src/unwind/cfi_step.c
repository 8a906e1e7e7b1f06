/* One step to the caller with every register. */
#include "unwind/cfi_step.h"

#include "unwind/cfi_row.h"

struct frame {
	const struct cfi_entry *entry;
	const struct registers *registers;
	const struct stack *stack;
	size_t word_size;
	uint64_t sp, cfa;
};

static enum evaluation from_register(const struct frame *frame, uint64_t number, uint64_t *value)
{
	return registers_get(frame->registers, number, value) ? EVALUATED : NEEDS_REGISTER;
}

static enum evaluation from_slot(const struct frame *frame, unsigned number, uint64_t address,
				 uint64_t *value)
{
	/* Compilers do not describe the pops of an epilogue: a slot that is gone has been restored.
	 */
	if (address < frame->sp && address < frame->stack->start && frame->sp - address <= 4096)
		return from_register(frame, number, value);
	return stack_read_word(frame->stack, address, frame->word_size, value) ? EVALUATED
									       : NEEDS_MEMORY;
}

static enum evaluation find_cfa(const struct cfi_row *row, struct frame *frame)
{
	if (row->cfa_expression)
		return expression_evaluate(cfi_expression(frame->entry, row->cfa_expression),
					   frame->registers, frame->stack, frame->word_size, NULL,
					   &frame->cfa);
	enum evaluation outcome = from_register(frame, row->cfa_register, &frame->cfa);

	frame->cfa += (uint64_t)row->cfa_offset;
	return outcome;
}

static enum evaluation recover(const struct frame *frame, unsigned number, struct cfi_rule rule,
			       uint64_t *value)
{
	enum evaluation outcome = EVALUATED;

	switch (rule.kind) {
	case CFI_SAME:
		return from_register(frame, number, value);
	case CFI_IN_REGISTER:
		return from_register(frame, (uint64_t)rule.operand, value);
	case CFI_AT_OFFSET:
	case CFI_IS_OFFSET:
		*value = frame->cfa + (uint64_t)rule.operand;
		break;
	case CFI_AT_EXPRESSION:
	case CFI_IS_EXPRESSION:
		outcome = expression_evaluate(cfi_expression(frame->entry, rule.operand),
					      frame->registers, frame->stack, frame->word_size,
					      &frame->cfa, value);
		break;
	default:
		return MALFORMED;
	}
	if (outcome == EVALUATED && (rule.kind == CFI_AT_OFFSET || rule.kind == CFI_AT_EXPRESSION))
		return from_slot(frame, number, *value, value);
	return outcome;
}

enum evaluation cfi_step(const struct arch *arch, const struct cfi_entry *entry,
			 uint64_t elf_address, const struct stack *stack,
			 struct registers *registers)
{
	struct frame frame = {
		entry, registers, stack, arch->word_size, registers->values[arch->sp], 0
	};
	struct registers caller = { .known = 0 };
	struct cfi_row row;

	if (!arch_row_at(arch, entry, elf_address, &row))
		return MALFORMED;
	enum evaluation outcome = find_cfa(&row, &frame);

	for (unsigned number = 0; outcome == EVALUATED && number <= arch->pc; number++) {
		uint64_t value;
		enum evaluation found = recover(&frame, number, row.registers[number], &value);

		if (found == EVALUATED)
			registers_set(&caller, number, value);
		else if (number == entry->return_column)
			outcome = found;
	}
	if (outcome != EVALUATED)
		return outcome;
	if (!registers_get(&caller, entry->return_column, &caller.values[arch->pc]))
		return MALFORMED;
	caller.known |= BIT(arch->pc);
	if (row.registers[arch->sp].kind == CFI_SAME)
		registers_set(&caller, arch->sp, frame.cfa);
	*registers = caller;
	return EVALUATED;
}
