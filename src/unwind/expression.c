/* The evaluator of DWARF expressions (DWARF 5, section 2.5.1). */
#include "unwind/expression.h"

enum opcode {
	DEREF = 0x06,
	CONST1U = 0x08,
	CONST1S,
	CONST2U,
	CONST2S,
	CONST4U,
	CONST4S,
	CONST8U,
	CONST8S,
	CONSTU,
	CONSTS,
	DUP,
	DROP,
	OVER,
	PICK,
	SWAP,
	ROT,
	ABS = 0x19,
	AND,
	DIV,
	MINUS,
	MOD,
	MUL,
	NEG,
	NOT,
	OR,
	PLUS,
	PLUS_UCONST,
	SHL,
	SHR,
	SHRA,
	XOR,
	BRA,
	EQ,
	GE,
	GT,
	LE,
	LT,
	NE,
	SKIP,
	LIT0 = 0x30,
	LIT31 = 0x4f,
	BREG0 = 0x70,
	BREG31 = 0x8f,
	BREGX = 0x92,
	DEREF_SIZE = 0x94,
	NOP = 0x96,
};

enum {
	MOST_OPERANDS = 32,
	MOST_STEPS = 512
};

struct evaluator {
	struct cursor whole, code;
	const struct registers *registers;
	const struct stack *stack;
	uint64_t operands[MOST_OPERANDS];
	size_t depth, word_size;
	enum evaluation outcome;
};

static uint64_t fail(struct evaluator *e, enum evaluation outcome)
{
	if (e->outcome == EVALUATED)
		e->outcome = outcome;
	return 0;
}

static void push(struct evaluator *e, uint64_t value)
{
	if (e->depth == MOST_OPERANDS)
		fail(e, MALFORMED);
	else
		e->operands[e->depth++] = value;
}

static uint64_t pop(struct evaluator *e)
{
	return e->depth ? e->operands[--e->depth] : fail(e, MALFORMED);
}

static uint64_t pick(struct evaluator *e, size_t from_top)
{
	return from_top < e->depth ? e->operands[e->depth - 1 - from_top] : fail(e, MALFORMED);
}

/* Moves the top operand below the `count` that follow it. */
static void sink_top(struct evaluator *e, size_t count)
{
	uint64_t top = pick(e, 0);

	if (count >= e->depth) {
		fail(e, MALFORMED);
		return;
	}
	uint64_t *lowest = &e->operands[e->depth - 1 - count];

	memmove(lowest + 1, lowest, count * sizeof(*lowest));
	*lowest = top;
}

static uint64_t load(struct evaluator *e, size_t size)
{
	uint64_t value;

	if (!stack_read_word(e->stack, pop(e), e->word_size, &value))
		return fail(e, NEEDS_MEMORY);
	return size < 8 ? value & (BIT(8 * size) - 1) : value;
}

static uint64_t register_plus_offset(struct evaluator *e, uint64_t number)
{
	uint64_t value;

	if (!registers_get(e->registers, number, &value))
		return fail(e, NEEDS_REGISTER);
	return value + (uint64_t)cursor_sleb(&e->code);
}

static uint64_t fixed_constant(struct evaluator *e, enum opcode opcode)
{
	unsigned size = 1U << ((opcode - CONST1U) / 2), unused_bits = 64 - 8 * size;
	uint64_t value = 0;

	cursor_copy(&e->code, &value, size);
	return opcode & 1 ? (uint64_t)((int64_t)(value << unused_bits) >> unused_bits) : value;
}

static void jump(struct evaluator *e, bool taken)
{
	int16_t distance = (int16_t)cursor_u16(&e->code);
	uint64_t target = e->whole.left - e->code.left + (uint64_t)distance;

	if (taken && !e->code.failed) {
		e->code = e->whole;
		cursor_take(&e->code, target, 1);
	}
}

static uint64_t combine(struct evaluator *e, enum opcode opcode)
{
	uint64_t b = pop(e), a = pop(e);
	int order = COMPARE((int64_t)a, (int64_t)b);

	switch (opcode) {
	case AND:
		return a & b;
	case OR:
		return a | b;
	case XOR:
		return a ^ b;
	case PLUS:
		return a + b;
	case MINUS:
		return a - b;
	case MUL:
		return a * b;
	case DIV:
		if (b == UINT64_MAX)
			return -a;
		return b ? (uint64_t)((int64_t)a / (int64_t)b) : fail(e, MALFORMED);
	case MOD:
		return b ? a % b : fail(e, MALFORMED);
	case SHL:
		return b < 64 ? a << b : 0;
	case SHR:
		return b < 64 ? a >> b : 0;
	case SHRA:
		return (uint64_t)((int64_t)a >> MIN(b, 63));
	case EQ:
		return order == 0;
	case NE:
		return order != 0;
	case LT:
		return order < 0;
	case LE:
		return order <= 0;
	case GT:
		return order > 0;
	case GE:
		return order >= 0;
	default:
		return fail(e, MALFORMED);
	}
}

/* The value that an operation pushes. */
static uint64_t compute(struct evaluator *e, enum opcode opcode)
{
	if (opcode >= LIT0 && opcode <= LIT31)
		return opcode - LIT0;
	if (opcode >= BREG0 && opcode <= BREG31)
		return register_plus_offset(e, opcode - BREG0);
	if (opcode >= CONST1U && opcode <= CONST8S)
		return fixed_constant(e, opcode);
	switch (opcode) {
	case CONSTU:
	case CONSTS:
		return cursor_leb128(&e->code, opcode == CONSTS);
	case BREGX:
		return register_plus_offset(e, cursor_uleb(&e->code));
	case DEREF:
		return load(e, 8);
	case DEREF_SIZE:
		return load(e, cursor_u8(&e->code));
	case DUP:
		return pick(e, 0);
	case OVER:
		return pick(e, 1);
	case PICK:
		return pick(e, cursor_u8(&e->code));
	case ABS:
		return (int64_t)pick(e, 0) < 0 ? -pop(e) : pop(e);
	case NEG:
		return -pop(e);
	case NOT:
		return ~pop(e);
	case PLUS_UCONST:
		return pop(e) + cursor_uleb(&e->code);
	default:
		return combine(e, opcode);
	}
}

static void execute(struct evaluator *e)
{
	enum opcode opcode = cursor_u8(&e->code);

	if (opcode == DROP)
		pop(e);
	else if (opcode == SWAP || opcode == ROT)
		sink_top(e, opcode == SWAP ? 1 : 2);
	else if (opcode == SKIP || opcode == BRA)
		jump(e, opcode == SKIP || pop(e));
	else if (opcode != NOP)
		push(e, compute(e, opcode));
}

enum evaluation expression_evaluate(struct cursor expression, const struct registers *registers,
				    const struct stack *stack, size_t word_size,
				    const uint64_t *cfa, uint64_t *result)
{
	struct evaluator e = { .whole = expression,
			       .code = expression,
			       .registers = registers,
			       .stack = stack,
			       .word_size = word_size };

	if (cfa)
		push(&e, *cfa);
	for (size_t steps = 0;
	     steps < MOST_STEPS && cursor_has_more(&e.code) && e.outcome == EVALUATED; steps++)
		execute(&e);
	if (e.code.failed || e.code.left)
		fail(&e, MALFORMED);
	*result = pop(&e);
	return e.outcome;
}
