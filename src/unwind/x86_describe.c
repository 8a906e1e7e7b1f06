/* What the instructions of x86-64 and of 32-bit x86 do. */
#include "unwind/instruction.h"
#include "unwind/x86_64_decode.h"

/* As they are encoded. */
enum {
	AX,
	CX,
	DX,
	BX,
	SP,
	BP
};

struct subject {
	struct x86_instruction in;
	int word_size;
	struct instruction *out;
};

static unsigned dwarf_number(const struct subject *s, unsigned encoded)
{
	static const uint8_t first_eight[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return s->word_size == 8 && encoded < 8 ? first_eight[encoded] : encoded;
}

static void add(struct subject *s, enum move_kind kind, unsigned subject, unsigned base,
		int64_t offset)
{
	instruction_add(s->out, kind, dwarf_number(s, subject), dwarf_number(s, base), offset);
}

static void overwrite(struct subject *s, unsigned number)
{
	add(s, MOVE_UNKNOWN, number, 0, 0);
}

/* Without a REX prefix, the bytes numbered 4 to 7 are parts of the first four registers. */
static void overwrite_part(struct subject *s, unsigned number, bool is_byte)
{
	overwrite(s, is_byte && !s->in.has_rex ? number % 4 : number);
}

static void overwrite_operand(struct subject *s, bool is_byte)
{
	if (s->in.is_direct)
		overwrite_part(s, s->in.base, is_byte);
}

static bool is_full_width(const struct subject *s)
{
	return s->in.operand_size == s->word_size;
}

static bool has_plain_address(const struct subject *s)
{
	return !s->in.is_direct && !s->in.has_index && !s->in.has_segment &&
	       s->in.base != X86_NO_BASE;
}

static void read_operand(struct subject *s, unsigned into)
{
	if (is_full_width(s) && (s->in.is_direct || has_plain_address(s)))
		add(s, s->in.is_direct ? MOVE_SUM : MOVE_LOAD, into, s->in.base,
		    s->in.displacement);
	else
		overwrite(s, into);
}

static void push(struct subject *s, unsigned number)
{
	add(s, MOVE_PUSH, number, SP, -s->word_size);
	add(s, MOVE_SUM, SP, SP, -s->word_size);
}

static void push_unknown(struct subject *s)
{
	overwrite(s, TEMPORARY);
	push(s, TEMPORARY);
}

static void pop(struct subject *s, unsigned number)
{
	add(s, MOVE_LOAD, number, SP, 0);
	if (number != SP)
		add(s, MOVE_SUM, SP, SP, s->word_size);
}

static void calculate_with_constant(struct subject *s)
{
	const struct x86_instruction *in = &s->in;
	unsigned operation = in->reg % 8;

	if (in->is_direct && is_full_width(s) && (operation == ADD || operation == SUB))
		add(s, MOVE_SUM, in->base, in->base,
		    operation == ADD ? in->immediate : -in->immediate);
	else if (operation != CMP)
		overwrite_operand(s, false);
}

static void calculate(struct subject *s)
{
	const struct x86_instruction *in = &s->in;
	bool is_byte = !(in->opcode & 1);

	if (in->opcode / 8 == CMP) {
		if (!is_byte && in->is_direct && (in->reg == SP || in->base == SP)) {
			s->out->control = COMPARES_SP;
			s->out->compared = (uint8_t)dwarf_number(s, in->reg ^ in->base ^ SP);
		}
	} else if ((in->opcode | 2) == 0x33 && in->is_direct && in->reg == in->base) {
		add(s, MOVE_CONSTANT, in->reg, 0, 0);
	} else if (!in->has_modrm) {
		overwrite(s, AX);
	} else if (in->opcode & 2) {
		overwrite_part(s, in->reg, is_byte);
	} else {
		overwrite_operand(s, is_byte);
	}
}

static void store(struct subject *s)
{
	const struct x86_instruction *in = &s->in;

	if (!is_full_width(s))
		overwrite_operand(s, false);
	else if (in->is_direct && in->base == in->reg)
		s->out->control = PADS;
	else if (in->is_direct || has_plain_address(s))
		add(s, in->is_direct ? MOVE_SUM : MOVE_STORE, in->is_direct ? in->base : in->reg,
		    in->is_direct ? in->reg : in->base, in->displacement);
}

static void load_address(struct subject *s)
{
	const struct x86_instruction *in = &s->in;

	if (!is_full_width(s) || in->has_index || in->base == X86_NO_BASE)
		overwrite(s, in->reg);
	else if (in->reg == in->base && !in->displacement)
		s->out->control = PADS;
	else
		add(s, MOVE_SUM, in->reg, in->base, in->displacement);
}

static void go_indirectly(struct subject *s)
{
	const struct x86_instruction *in = &s->in;
	/* Position-independent 32-bit stubs find the offset table in ebx. */
	bool is_slot = !in->is_direct && !in->has_index && !in->has_segment &&
		       (in->base == X86_NO_BASE || (s->word_size == 4 && in->base == BX));

	if (in->reg % 8 == CALL && in->has_segment && s->word_size == 4) {
		s->out->control = CALLS_KERNEL;
	} else if (in->reg % 8 == CALL) {
		s->out->control = is_slot ? CALLS_BY_SLOT : CALLS_INDIRECTLY;
	} else if (in->reg % 8 == JUMP) {
		s->out->control = is_slot ? JUMPS_BY_SLOT : JUMPS_INDIRECTLY;
	} else if (in->reg % 8 == PUSH) {
		s->in.operand_size = (uint8_t)s->word_size;
		read_operand(s, TEMPORARY);
		push(s, TEMPORARY);
	} else {
		overwrite_operand(s, false);
	}
}

static void describe_moves(struct subject *s)
{
	const struct x86_instruction *in = &s->in;

	switch (in->opcode) {
	case 0x00 ... 0x3f:
		calculate(s);
		break;
	case 0x50 ... 0x57:
		push(s, in->base);
		break;
	case 0x58 ... 0x5f:
		pop(s, in->base);
		break;
	case 0x68: /* other pushes */
	case 0x6a:
	case 0x9c:
		push_unknown(s);
		break;
	case 0x8f: /* other pops */
	case 0x9d:
		pop(s, in->is_direct ? in->base : TEMPORARY);
		break;
	case 0x81:
	case 0x83:
		calculate_with_constant(s);
		break;
	case 0x87: /* xchg */
		overwrite(s, in->reg);
		overwrite_operand(s, false);
		break;
	case 0x89:
		store(s);
		break;
	case 0x8b:
		read_operand(s, in->reg);
		break;
	case 0x8d:
		load_address(s);
		break;
	case 0xb0: /* the number of a system call may be put into al */
	case 0xb8 ... 0xbf:
		add(s, MOVE_CONSTANT, in->base, 0, in->immediate);
		break;
	case 0xc9: /* leave */
		add(s, MOVE_SUM, SP, BP, 0);
		pop(s, BP);
		break;
	case 0x40 ... 0x4f: /* inc, dec, xchg with eax, bswap */
	case 0x90 ... 0x97:
	case X86_ESCAPE + 0xc8 ... X86_ESCAPE + 0xcf:
		overwrite(s, in->base);
		break;
	case 0x63: /* extensions, products, conditional moves, counts of bits */
	case 0x69:
	case 0x6b:
	case X86_ESCAPE + 0x40 ... X86_ESCAPE + 0x4f:
	case X86_ESCAPE + 0xaf:
	case X86_ESCAPE + 0xb6 ... X86_ESCAPE + 0xb8:
	case X86_ESCAPE + 0xbc ... X86_ESCAPE + 0xbf:
		overwrite(s, in->reg);
		break;
	case 0xc0 ... 0xc1: /* shifts, constants */
	case 0xc6 ... 0xc7:
	case 0xd0 ... 0xd3:
		overwrite_operand(s, !(in->opcode & 1));
		break;
	case 0xf7: /* test, not, neg, products and quotients */
		if (in->reg % 8 >= 4) {
			overwrite(s, AX);
			overwrite(s, DX);
		} else if (in->reg % 8 >= 2) {
			overwrite_operand(s, false);
		}
		break;
	case 0xff:
		go_indirectly(s);
		break;
	default:
		break;
	}
}

static enum control control_of(const struct x86_instruction *in)
{
	switch (in->opcode) {
	case 0x70 ... 0x7f:
	case X86_ESCAPE + 0x80 ... X86_ESCAPE + 0x8f:
		return in->opcode % 16 == 5 ? BRANCHES_IF_UNEQUAL : BRANCHES;
	case 0xe0 ... 0xe3: /* loop, jrcxz */
		return BRANCHES;
	case 0xe9:
	case 0xeb:
		return JUMPS;
	case 0xe8:
		return CALLS;
	case 0xc2:
	case 0xc3:
		return RETURNS;
	case 0x90:
		return in->base == AX ? PADS : GOES_ON;
	case X86_ESCAPE + 0x1f:
		return PADS;
	case 0xcd: /* int */
	case X86_ESCAPE + 0x05:
		return ENTERS_KERNEL;
	default:
		return GOES_ON;
	}
}

static void describe(const uint8_t *code, int word_size, struct instruction *out)
{
	struct cursor bytes = cursor_over(code, LONGEST_INSTRUCTION);
	struct subject s = { .word_size = word_size, .out = out };
	bool is_known = x86_decode(&bytes, word_size == 8, &s.in);
	unsigned opcode = s.in.opcode;

	*out = (struct instruction){ .control = control_of(&s.in),
				     .size = (uint8_t)MAX(LONGEST_INSTRUCTION - bytes.left, 1),
				     .distance = s.in.immediate };
	if (!is_known) {
		/* int3, hlt, ud2 */
		out->control = opcode == 0xcc || opcode == 0xf4 || opcode == X86_ESCAPE + 0x0b
				       ? TRAPS
				       : IS_UNKNOWN;
	} else if (out->control == CALLS && !out->distance && word_size == 4) {
		/* This is how 32-bit code finds its own address. */
		out->control = GOES_ON;
		push_unknown(&s);
	} else if (out->control == RETURNS) {
		out->popped = (uint16_t)s.in.immediate;
	} else if (out->control == GOES_ON) {
		describe_moves(&s);
	}
}

void x86_64_describe(const uint8_t *code, struct instruction *out)
{
	describe(code, 8, out);
}

void i386_describe(const uint8_t *code, struct instruction *out)
{
	describe(code, 4, out);
}
