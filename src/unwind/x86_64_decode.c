/* The lengths and operands of x86-64 instructions. */
#include "unwind/x86_64_decode.h"

#include "base/numbers.h"

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

/*
 * What follows each opcode: . nothing, m ModRM, b a byte, w two, z two or four, v up to eight, q
 * eight, B and Z ModRM and then b or z, t ModRM and an immediate only for `test`. p is a prefix.
 */
static const char forms[2][257] = {
	"mmmmbz??mmmmbz??mmmmbz??mmmmbz??mmmmbzp?mmmmbzp?mmmmbzp?mmmmbzp?"
	"pppppppppppppppp................???mppppzZbB????bbbbbbbbbbbbbbbb"
	"BZ?Bmmmmmmmmmmmm..........?.....qqqq....bz......bbbbbbbbvvvvvvvv"
	"BBw.??BZ?.???b??mmmm???.mmmmmmmmbbbb????zz?b????p?pp?.tt......mm",
	"mm???.???????m??mmmmmmmmmmmmmmmm????????mmmmmmmm?.??????????????"
	"mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
	"zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmm??.mBm?????mBmmmmmmmmmmmm?Bmmmmm"
	"mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm?",
};

static int64_t read_signed(struct cursor *code, size_t size)
{
	uint64_t value = 0;

	cursor_copy(code, &value, size);
	return size ? (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size) : 0;
}

static void read_operands(struct cursor *code, unsigned rex, struct x86_instruction *out)
{
	uint8_t modrm = cursor_u8(code), mode = modrm >> 6, base = modrm & 7;

	out->has_modrm = true;
	out->is_direct = mode == 3;
	out->reg = (modrm >> 3 & 7) | (rex & REX_R ? 8 : 0);
	if (mode != 3 && base == 4) {
		uint8_t sib = cursor_u8(code);

		base = sib & 7;
		out->has_index = (sib >> 3 & 7) != 4 || rex & REX_X;
	}
	bool has_base = mode || base != 5;

	out->base = has_base ? base | (rex & REX_B ? 8 : 0) : X86_NO_BASE;
	out->displacement = read_signed(code, !has_base || mode == 2 ? 4 : mode == 1);
}

static unsigned read_opcode(struct cursor *code, uint8_t first)
{
	unsigned map = 1;

	if (first == 0x0f) {
		uint8_t second = cursor_u8(code);

		if (second != 0x38 && second != 0x3a)
			return X86_ESCAPE + second;
		return (second == 0x38 ? 2 : 3) * X86_ESCAPE + cursor_u8(code);
	}
	if (first != 0xc4 && first != 0xc5 && first != 0x62)
		return first;
	if (first != 0xc5)
		map = cursor_u8(code) & 7;
	cursor_take(code, first == 0x62 ? 2 : 1, 1);
	return X86_VECTOR + map * X86_ESCAPE + cursor_u8(code);
}

static char form_of(unsigned opcode)
{
	unsigned map = opcode % X86_VECTOR / X86_ESCAPE;

	if (map >= 2)
		return "mB????"[map - 2];
	return forms[map][opcode % X86_ESCAPE];
}

static size_t immediate_size(char form, const struct x86_instruction *instruction, size_t operand)
{
	size_t up_to_four = operand == 2 ? 2 : 4;

	if (form == 't' && instruction->reg % 8 < 2)
		return instruction->opcode & 1 ? up_to_four : 1;
	/* A call may be padded with prefixes, but its distance keeps its size. */
	if (form == 'z' || form == 'Z')
		return instruction->opcode == 0xe8 ? 4 : up_to_four;
	if (form == 'v' || form == 'q')
		return form == 'q' ? 8 : operand;
	return form == 'w' ? 2 : form == 'b' || form == 'B';
}

bool x86_decode(struct cursor *code, bool is_64_bit, struct x86_instruction *out)
{
	unsigned rex = 0;
	uint8_t first, operand_size = 4;
	bool has_segment = false;

	/* In 32-bit code, the bytes of REX are inc and dec. */
	while (forms[0][first = cursor_u8(code)] == 'p' && (is_64_bit || first >> 4 != 4)) {
		rex = first >> 4 == 4 ? first : 0;
		operand_size = first == 0x66 ? 2 : operand_size;
		has_segment |= first == 0x64 || first == 0x65;
	}
	*out = (struct x86_instruction){ .opcode = read_opcode(code, first),
					 .has_rex = rex,
					 .has_segment = has_segment,
					 .base = (first & 7) | (rex & REX_B ? 8 : 0),
					 .operand_size = rex & REX_W ? 8 : operand_size };
	char form = form_of(out->opcode);

	if (!is_64_bit && form == 'p')
		form = '.';
	if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
		read_operands(code, rex, out);
	size_t size = immediate_size(form, out, out->operand_size);

	out->immediate = read_signed(code, is_64_bit ? size : MIN(size, 4));
	return form != '?' && form != 'p' && !code->failed;
}
