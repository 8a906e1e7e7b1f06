/* Machine code as text, through capstone. */
#include "symbol/disassembler.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/scoped.h"
#include "base/text.h"
#include "symbol/capstone.h"

struct disassembler {
	struct capstone *capstone;
	bool is_x86;
};

struct tacho_error *disassembler_open(uint16_t machine, bool wants_intel, struct disassembler **out)
{
	if (machine != EM_X86_64 && machine != EM_AARCH64)
		return error_advise(error_new(ENOTSUP, "its code is neither x86-64 nor arm64"),
				    "`objdump -d` can show it");
	scoped(disassembler_release) struct disassembler *self = calloc(1, sizeof(*self));

	if (!self)
		return error_no_memory();
	self->is_x86 = machine == EM_X86_64;
	TRY(capstone_open(self->is_x86, wants_intel, &self->capstone));
	*out = take(self);
	return NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
	if (disassembler)
		capstone_close(disassembler->capstone);
	free(disassembler);
}

/*
 * The size of an instruction with a VEX or EVEX prefix, or else 0. capstone lacks many of them, and
 * a wrong size would turn all that follows into other instructions.
 */
static size_t vector_instruction_size(const uint8_t *bytes, size_t size)
{
	size_t prefix = *bytes == 0xc5 ? 2 : *bytes == 0xc4 ? 3 : *bytes == 0x62 ? 4 : 0;

	if (!prefix || size < prefix + 3)
		return 0;
	unsigned map = prefix == 2 ? 1 : bytes[1] & 7, opcode = bytes[prefix];
	unsigned mode = bytes[prefix + 1] >> 6, base = bytes[prefix + 1] & 7;
	size_t length = prefix + 2;

	if (map == 1 && opcode == 0x77) /* vzeroupper has no operands */
		return prefix + 1;
	if (map == 0 || map == 4 || map == 7)
		return 0;
	if (mode != 3 && base == 4)
		base = bytes[length++] & 7;
	length += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
	return length + (map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
						   (opcode >= 0xc4 && opcode <= 0xc6))));
}

static bool is_branch(const char *mnemonic, bool is_x86)
{
	const char *space = strrchr(mnemonic, ' '), *name = space ? space + 1 : mnemonic;

	if (is_x86)
		return *name == 'j' || starts_with(name, "call") || starts_with(name, "loop") ||
		       starts_with(name, "xbegin");
	return same_string(name, "b") || same_string(name, "bl") || starts_with(name, "b.") ||
	       same_string(name, "cbz") || same_string(name, "cbnz") || same_string(name, "tbz") ||
	       same_string(name, "tbnz");
}

void disassembler_decode(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
			 uint64_t elf_address, struct decoded_instruction *out)
{
	struct capstone_instruction instruction;
	bool is_x86 = disassembler->is_x86;

	*out = (struct decoded_instruction){ .size = is_x86 ? vector_instruction_size(bytes, size)
							    : 4 };
	if (!capstone_decode(disassembler->capstone, bytes, size, elf_address, &instruction) ||
	    (out->size && out->size != instruction.size))
		return;
	/* A target is the last operand. On arm64 it has a # before version 6. */
	const char *operands = instruction.operands, *space = strrchr(operands, ' ');
	const char *last = space && !is_x86 ? space + 1 : operands, *number = last + (*last == '#');
	char *end;

	out->size = instruction.size;
	snprintf(out->text, sizeof(out->text), "%-*s%s%s", *operands ? 7 : 0, instruction.mnemonic,
		 *operands ? " " : "", operands);
	out->target = strtoull(number, &end, 0);
	out->has_target = end != number && !*end && is_branch(instruction.mnemonic, is_x86);
}
