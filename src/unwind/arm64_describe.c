/* What the instructions of arm64 do. */
#include "unwind/instruction.h"

enum {
	LR = 30,
	SP /* in some fields this number is the zero register */
};

static unsigned field(uint32_t code, unsigned from, unsigned bits)
{
	return code >> from & (unsigned)(BIT(bits) - 1);
}

static int64_t signed_field(uint32_t code, unsigned from, unsigned bits)
{
	return (int32_t)(code << (32 - from - bits)) >> (32 - bits);
}

static void overwrite(struct instruction *out, unsigned number)
{
	if (number != SP)
		instruction_add(out, MOVE_UNKNOWN, number, 0, 0);
}

static void go(struct instruction *out, enum control control, int64_t instructions)
{
	out->control = control;
	out->distance = 4 * (instructions - 1);
}

static enum control control_by_register(uint32_t code)
{
	unsigned operation = field(code, 21, 3), target = field(code, 5, 5);

	if (operation == 1)
		return CALLS_INDIRECTLY;
	/* A return that authenticates names no register. */
	if (operation == 2 && target >= LR)
		return RETURNS;
	/* br x17, with which the linker's stubs end */
	return code == 0xd61f0220 ? JUMPS_BY_SLOT : JUMPS_INDIRECTLY;
}

static void describe_control(uint32_t code, struct instruction *out)
{
	if ((code & 0x7c000000) == 0x14000000)
		go(out, code >> 31 ? CALLS : JUMPS, signed_field(code, 0, 26));
	else if ((code & 0xff000000) == 0x54000000)
		go(out, code % 16 == 1 ? BRANCHES_IF_UNEQUAL : BRANCHES, signed_field(code, 5, 19));
	else if ((code & 0x7c000000) == 0x34000000) /* cbz, tbz and their opposites */
		go(out, BRANCHES, signed_field(code, 5, code & BIT(25) ? 14 : 19));
	else if ((code & 0xfe000000) == 0xd6000000)
		out->control = control_by_register(code);
	else if ((code & 0xff000000) == 0xd4000000)
		out->control = code == 0xd4000001 ? ENTERS_KERNEL : TRAPS;
	else if (code == 0xd503201f)
		out->control = PADS;
	else if ((code & 0xfff00000) == 0xd5300000) /* mrs */
		overwrite(out, field(code, 0, 5));
}

static void calculate_with_constant(uint32_t code, struct instruction *out)
{
	unsigned to = field(code, 0, 5);
	int64_t amount = field(code, 10, 12) << (code & BIT(22) ? 12 : 0);

	if ((code & 0xbf800000) == 0x91000000) /* add, sub */
		instruction_add(out, MOVE_SUM, to, field(code, 5, 5),
				code & BIT(30) ? -amount : amount);
	else if ((code & 0x7f800000) == 0x52800000 && to != SP) /* movz */
		instruction_add(out, MOVE_CONSTANT, to, 0,
				(int64_t)((uint64_t)field(code, 5, 16) << 16 * field(code, 21, 2)));
	else if ((code & 0x7f800000) == 0x12000000) /* and, which can align the stack pointer */
		instruction_add(out, MOVE_UNKNOWN, to, 0, 0);
	else
		overwrite(out, to);
}

static void calculate(uint32_t code, struct instruction *out)
{
	unsigned to = field(code, 0, 5), first = field(code, 5, 5), second = field(code, 16, 5);

	if ((code & 0xffe0ffff) == 0xeb2063ff) { /* cmp sp, xN */
		out->control = COMPARES_SP;
		out->compared = (uint8_t)second;
	} else if ((code & 0xbfe0fc00) == 0x8b206000) { /* add and sub that can take sp */
		instruction_add(out, code & BIT(30) ? MOVE_MINUS_REGISTER : MOVE_PLUS_REGISTER, to,
				first, second);
	} else if ((code & 0xbfe00000) == 0x8b200000) { /* the same with a shift or an extension */
		instruction_add(out, MOVE_UNKNOWN, to, 0, 0);
	} else if ((code & 0xffe0ffe0) == 0xaa0003e0 && to != SP && second != SP) { /* mov */
		instruction_add(out, MOVE_SUM, to, second, 0);
	} else if ((code & 0x1fe00000) != 0x1a400000) { /* all but ccmp have a result */
		overwrite(out, to);
	}
}

struct access {
	bool is_load, is_vector, is_word, writes_back, is_post_indexed;
	unsigned base;
	int64_t offset;
};

static void transfer(const struct access *access, unsigned number, int64_t within,
		     struct instruction *out)
{
	if (access->is_vector || number == SP)
		return;
	if (access->is_word)
		instruction_add(out, access->is_load ? MOVE_LOAD : MOVE_STORE, number, access->base,
				(access->is_post_indexed ? 0 : access->offset) + within);
	else if (access->is_load)
		overwrite(out, number);
}

static void access_memory(uint32_t code, struct instruction *out)
{
	struct access access = { .is_vector = code & BIT(26), .base = field(code, 5, 5) };
	unsigned size = code >> 30, first = field(code, 0, 5);

	if ((code & 0x3a000000) == 0x28000000) { /* a pair */
		access.is_load = code & BIT(22);
		access.is_word = size == 2;
		access.writes_back = code & BIT(23);
		access.is_post_indexed = field(code, 23, 2) == 1;
		access.offset =
			signed_field(code, 15, 7) * (4 << (access.is_vector ? size : size / 2));
		transfer(&access, first, 0, out);
		transfer(&access, field(code, 10, 5), 8, out);
	} else if ((code & 0x3a000000) == 0x38000000) {
		bool is_scaled = code & BIT(24), has_offset = is_scaled || !(code & BIT(21));
		bool is_prefetch = size == 3 && code & BIT(23);

		access.is_load = field(code, 22, 2);
		access.is_word = size == 3 && has_offset;
		access.writes_back = has_offset && !is_scaled && code & BIT(10);
		access.is_post_indexed = access.writes_back && !(code & BIT(11));
		access.offset = is_scaled ? field(code, 10, 12) << size : signed_field(code, 12, 9);
		if (!is_prefetch)
			transfer(&access, first, 0, out);
	} else if (!access.is_vector && code & (BIT(22) | BIT(28))) { /* exclusive or literal */
		overwrite(out, first);
	}
	if (access.writes_back)
		instruction_add(out, MOVE_SUM, access.base, access.base, access.offset);
}

void arm64_describe(const uint8_t *code, struct instruction *out)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	*out = (struct instruction){ .size = sizeof(word) };
	if ((word & 0x1c000000) == 0x14000000)
		describe_control(word, out);
	else if ((word & 0x1c000000) == 0x10000000)
		calculate_with_constant(word, out);
	else if ((word & 0x0e000000) == 0x0a000000)
		calculate(word, out);
	else if ((word & 0x0a000000) == 0x08000000)
		access_memory(word, out);
	else if ((word & 0xffa0f81f) == 0x0420501f) /* addvl and addpl to sp */
		instruction_add(out, MOVE_UNKNOWN, SP, 0, 0);
	else if (word >> 16 == 0)
		out->control = TRAPS;
}
