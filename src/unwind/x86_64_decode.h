/* Splits an instruction of x86-64, or of 32-bit x86, into its fields. Signal-safe. */
#pragma once

#include "base/cursor.h"

enum {
	X86_LONGEST_INSTRUCTION = 15,
	X86_NO_BASE = 16,
	X86_ESCAPE = 0x100, /* times the number of the opcode map: 0f 84 is X86_ESCAPE + 0x84 */
	X86_VECTOR = 0x1000 /* added if there is a VEX or EVEX prefix */
};

/* Registers are numbered as in the encoding. */
/* Some opcodes take their operation from the register field. */
enum {
	ADD = 0,
	SUB = 5,
	CMP = 7,
	CALL = 2,
	JUMP = 4,
	PUSH = 6
};

struct x86_instruction {
	unsigned opcode;
	bool has_modrm, has_index, has_rex, has_segment;
	bool is_direct; /* `base` is the operand itself, and not an address */
	uint8_t reg, base, operand_size;
	int64_t displacement, immediate;
};

/* False if the bytes are not an instruction that compilers emit. */
bool x86_decode(struct cursor *code, bool is_64_bit, struct x86_instruction *out);
