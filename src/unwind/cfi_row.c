/* The interpreter of call frame instructions (DWARF 5, section 6.4.2). */
#include "unwind/cfi_row.h"

enum opcode {
	NOP = 0x00,
	SET_LOC,
	ADVANCE_LOC1,
	ADVANCE_LOC2,
	ADVANCE_LOC4,
	OFFSET_EXTENDED,
	RESTORE_EXTENDED,
	UNDEFINED,
	SAME_VALUE,
	REGISTER,
	REMEMBER_STATE,
	RESTORE_STATE,
	DEF_CFA,
	DEF_CFA_REGISTER,
	DEF_CFA_OFFSET,
	DEF_CFA_EXPRESSION,
	EXPRESSION,
	OFFSET_EXTENDED_SF,
	DEF_CFA_SF,
	DEF_CFA_OFFSET_SF,
	VAL_OFFSET,
	VAL_OFFSET_SF,
	VAL_EXPRESSION,
	NEGATE_RA_STATE_WITH_PC = 0x2c,
	NEGATE_RA_STATE,
	GNU_ARGS_SIZE,
	GNU_NEGATIVE_OFFSET_EXTENDED,
	/* These keep their first operand in the low six bits. */
	ADVANCE_LOC = 0x40,
	OFFSET = 0x80,
	RESTORE = 0xc0,
};

enum {
	MOST_REMEMBERED = 8
};

struct interpreter {
	const struct cfi_entry *entry;
	struct cursor program;
	uint64_t location;
	struct cfi_row *row;
	const struct cfi_row *initial;
	struct cfi_row *remembered;
	size_t depth;
};

static int32_t narrow(struct interpreter *state, uint64_t value)
{
	state->program.failed |= (int64_t)value != (int32_t)value;
	return (int32_t)value;
}

static uint64_t scaled_operand(struct interpreter *state, bool is_signed)
{
	return cursor_leb128(&state->program, is_signed) * (uint64_t)state->entry->data_alignment;
}

/* Steps over an expression and gives its offset in the table. */
static uint64_t expression_operand(struct interpreter *state)
{
	uint64_t offset = (uintptr_t)state->program.at - (uintptr_t)state->entry->table->bytes;

	cursor_take(&state->program, cursor_uleb(&state->program), 1);
	return offset;
}

struct cursor cfi_expression(const struct cfi_entry *entry, int32_t operand)
{
	struct cursor c = cursor_over(entry->table->bytes, entry->table->size);

	cursor_take(&c, (uint64_t)operand, 1);
	return cursor_split(&c, cursor_uleb(&c));
}

static struct cfi_rule read_rule(struct interpreter *state, enum opcode opcode, uint64_t column)
{
	switch (opcode) {
	case OFFSET:
	case OFFSET_EXTENDED:
	case OFFSET_EXTENDED_SF:
		return (struct cfi_rule){
			CFI_AT_OFFSET,
			narrow(state, scaled_operand(state, opcode == OFFSET_EXTENDED_SF))
		};
	case GNU_NEGATIVE_OFFSET_EXTENDED:
		return (struct cfi_rule){ CFI_AT_OFFSET,
					  narrow(state, -scaled_operand(state, false)) };
	case VAL_OFFSET:
	case VAL_OFFSET_SF:
		return (struct cfi_rule){
			CFI_IS_OFFSET, narrow(state, scaled_operand(state, opcode == VAL_OFFSET_SF))
		};
	case REGISTER:
		return (struct cfi_rule){ CFI_IN_REGISTER,
					  narrow(state, cursor_uleb(&state->program)) };
	case EXPRESSION:
	case VAL_EXPRESSION:
		return (struct cfi_rule){ opcode == EXPRESSION ? CFI_AT_EXPRESSION
							       : CFI_IS_EXPRESSION,
					  narrow(state, expression_operand(state)) };
	case UNDEFINED:
		return (struct cfi_rule){ CFI_UNDEFINED, 0 };
	case RESTORE:
	case RESTORE_EXTENDED:
		if (state->initial && column < REGISTER_COUNT)
			return state->initial->registers[column];
		break;
	default:
		state->program.failed |= opcode != SAME_VALUE;
	}
	return (struct cfi_rule){ CFI_SAME, 0 };
}

static void set_rule(struct interpreter *state, enum opcode opcode, uint64_t column)
{
	struct cfi_rule rule = read_rule(state, opcode, column);

	/* The other columns are vector registers, which no frame's address depends on. */
	if (column < REGISTER_COUNT)
		state->row->registers[column] = rule;
}

static void define_cfa(struct interpreter *state, enum opcode opcode)
{
	struct cfi_row *row = state->row;

	if (opcode == DEF_CFA || opcode == DEF_CFA_SF || opcode == DEF_CFA_REGISTER) {
		row->cfa_register = (uint32_t)narrow(state, cursor_uleb(&state->program));
		row->cfa_expression = 0;
	}
	if (opcode == DEF_CFA || opcode == DEF_CFA_OFFSET)
		row->cfa_offset = narrow(state, cursor_uleb(&state->program));
	else if (opcode == DEF_CFA_SF || opcode == DEF_CFA_OFFSET_SF)
		row->cfa_offset = narrow(state, scaled_operand(state, true));
	else if (opcode == DEF_CFA_EXPRESSION)
		row->cfa_expression = narrow(state, expression_operand(state));
}

static void execute(struct interpreter *state)
{
	struct cursor *c = &state->program;
	uint8_t byte = cursor_u8(c);
	enum opcode opcode = byte < ADVANCE_LOC ? byte : byte & 0xc0;
	uint64_t step = state->entry->code_alignment;

	switch (opcode) {
	case ADVANCE_LOC:
		state->location += step * (byte & 0x3f);
		break;
	case ADVANCE_LOC1:
		state->location += step * cursor_u8(c);
		break;
	case ADVANCE_LOC2:
		state->location += step * cursor_u16(c);
		break;
	case ADVANCE_LOC4:
		state->location += step * cursor_u32(c);
		break;
	case SET_LOC:
		state->location =
			cfi_read_pointer(state->entry->table, c, state->entry->pointer_encoding);
		break;
	case DEF_CFA:
	case DEF_CFA_SF:
	case DEF_CFA_REGISTER:
	case DEF_CFA_OFFSET:
	case DEF_CFA_OFFSET_SF:
	case DEF_CFA_EXPRESSION:
		define_cfa(state, opcode);
		break;
	case REMEMBER_STATE:
		c->failed |= state->depth == MOST_REMEMBERED;
		if (!c->failed)
			state->remembered[state->depth++] = *state->row;
		break;
	case RESTORE_STATE:
		c->failed |= state->depth == 0;
		if (!c->failed)
			*state->row = state->remembered[--state->depth];
		break;
	case GNU_ARGS_SIZE:
		cursor_uleb(c);
		break;
	/* The walker strips every return address, so it need not know which are signed. */
	case NEGATE_RA_STATE:
	case NEGATE_RA_STATE_WITH_PC:
	case NOP:
		break;
	case OFFSET:
	case RESTORE:
		set_rule(state, opcode, byte & 0x3f);
		break;
	default:
		set_rule(state, opcode, cursor_uleb(c));
	}
}

static bool run(struct interpreter *state, struct cursor program, uint64_t elf_address)
{
	state->program = program;
	while (cursor_has_more(&state->program) && state->location <= elf_address)
		execute(state);
	return !state->program.failed;
}

bool cfi_row_at(const struct cfi_entry *entry, uint64_t elf_address, struct cfi_row *out)
{
	struct cfi_row remembered[MOST_REMEMBERED];
	struct interpreter state = {
		.entry = entry, .location = entry->start, .row = out, .remembered = remembered
	};

	*out = (struct cfi_row){ .cfa_register = UINT32_MAX };
	if (entry->return_column >= REGISTER_COUNT ||
	    !run(&state, entry->initial_program, elf_address))
		return false;
	struct cfi_row initial = *out;

	state.initial = &initial;
	return run(&state, entry->program, elf_address);
}
