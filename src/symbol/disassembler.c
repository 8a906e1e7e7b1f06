/* Machine code as text, through capstone. */
#include "symbol/disassembler.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/scoped.h"
#include "base/text.h"

/* Its structs differ between major versions, so only that of the headers will do. */
#define QUOTED(text) #text
#define LIBRARY_OF(major) "libcapstone.so." QUOTED(major)
#define LIBRARY LIBRARY_OF(CS_API_MAJOR)

struct disassembler {
	void *library;
	csh handle;
	cs_insn *instruction;
	bool is_x86;
	__typeof__(cs_open) *open;
	__typeof__(cs_close) *close;
	__typeof__(cs_option) *option;
	__typeof__(cs_malloc) *malloc;
	__typeof__(cs_free) *free;
	__typeof__(cs_disasm_iter) *disasm_iter;
};

#define BIND(self, name) \
	((self)->name = (__typeof__((self)->name))dlsym((self)->library, "cs_" #name))

struct tacho_error *disassembler_open(uint16_t machine, bool wants_intel, struct disassembler **out)
{
	if (machine != EM_X86_64 && machine != EM_AARCH64)
		return error_advise(error_new(ENOTSUP, "its code is neither x86-64 nor arm64"),
				    "`objdump -d` can show it");
	scoped(disassembler_release) struct disassembler *self = calloc(1, sizeof(*self));

	if (!self)
		return error_no_memory();
	self->is_x86 = machine == EM_X86_64;
	self->library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	if (!self->library || !BIND(self, open) || !BIND(self, close) || !BIND(self, option) ||
	    !BIND(self, malloc) || !BIND(self, free) || !BIND(self, disasm_iter))
		return error_advise(error_new(ELIBACC, LIBRARY " cannot be loaded"),
				    "install capstone %d (libcapstone%d on Debian and Ubuntu)",
				    CS_API_MAJOR, CS_API_MAJOR);
	if (self->open(self->is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64,
		       self->is_x86 ? CS_MODE_64 : CS_MODE_LITTLE_ENDIAN, &self->handle))
		return error_advise(error_new(ENOTSUP, LIBRARY " lacks this architecture"),
				    "install a full build of capstone");
	if (self->is_x86 && !wants_intel)
		self->option(self->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	self->instruction = self->malloc(self->handle);
	if (!self->instruction)
		return error_no_memory();
	*out = take(self);
	return NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	if (disassembler->instruction)
		disassembler->free(disassembler->instruction, 1);
	if (disassembler->handle)
		disassembler->close(&disassembler->handle);
	if (disassembler->library)
		dlclose(disassembler->library);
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
	const cs_insn *instruction = disassembler->instruction;
	bool is_x86 = disassembler->is_x86;

	*out = (struct decoded_instruction){ .size = is_x86 ? vector_instruction_size(bytes, size)
							    : 4 };
	if (!disassembler->disasm_iter(disassembler->handle, &bytes, &size, &elf_address,
				       disassembler->instruction) ||
	    (out->size && out->size != instruction->size))
		return;
	const char *operands = instruction->op_str, *mark = strrchr(operands, '#');
	const char *number = mark ? mark + 1 : operands;
	char *end;

	out->size = instruction->size;
	snprintf(out->text, sizeof(out->text), "%-*s%s%s", *operands ? 7 : 0, instruction->mnemonic,
		 *operands ? " " : "", operands);
	out->target = strtoull(number, &end, 0);
	out->has_target = end != number && !*end && is_branch(instruction->mnemonic, is_x86);
}
