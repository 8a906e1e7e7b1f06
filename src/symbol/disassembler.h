/* Machine code as text, through capstone, which is loaded on first use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct disassembler;

struct decoded_instruction {
	size_t size; /* 0 if not even that is known */
	char text[200];
	bool has_target; /* it is a direct jump or call */
	uint64_t target;
};

/* `machine` is an EM_* of ELF. Intel's syntax replaces AT&T's on x86-64. */
struct tacho_error *disassembler_open(uint16_t machine, bool wants_intel,
				      struct disassembler **out);
void disassembler_close(struct disassembler *disassembler);
/* Leaves the text empty for an instruction that capstone does not know. */
void disassembler_decode(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
			 uint64_t elf_address, struct decoded_instruction *out);

static inline void disassembler_release(struct disassembler **disassembler)
{
	disassembler_close(*disassembler);
}
