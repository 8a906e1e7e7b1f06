/* Splits an x86-64 instruction into its fields. Signal-safe. */
#pragma once

#include "base/cursor.h"

enum {
	X86_LONGEST_INSTRUCTION = 15,
	X86_ESCAPE = 0x100, /* times the number of the opcode map: 0f 84 is X86_ESCAPE + 0x84 */
	X86_VECTOR = 0x1000 /* added if there is a VEX or EVEX prefix */
};

/* Registers are numbered as in the encoding. */
struct x86_instruction {
	unsigned opcode;
	bool has_modrm, has_index;
	bool is_direct; /* `base` is the operand itself, and not an address */
	uint8_t reg, base;
	int64_t displacement, immediate;
};

/* False if the bytes are not an instruction that compilers emit. */
bool x86_decode(struct cursor *code, struct x86_instruction *out);
