/* Reads the instructions of binaries, through a few blocks that it keeps. Signal-safe. */
#pragma once

#include "unwind/arch.h"
#include "unwind/code.h"
#include "unwind/instruction.h"

enum {
	CODE_BLOCK_SIZE = 4096,
	CODE_BLOCKS = 32
};

/* Zeroed to start. */
struct code_reader {
	const struct arch *arch; /* these two are for the caller to set */
	const struct code *code;
	struct code_block {
		uint32_t code_id;
		uint64_t start, end; /* ELF addresses */
		uint8_t bytes[CODE_BLOCK_SIZE + LONGEST_INSTRUCTION];
	} blocks[CODE_BLOCKS];
};

/* LONGEST_INSTRUCTION bytes, valid until the next call. NULL if there is no code there. */
const uint8_t *code_reader_bytes(struct code_reader *reader, uint64_t elf_address);
/* What cannot be read IS_UNKNOWN. */
void code_reader_describe(struct code_reader *reader, uint64_t elf_address,
			  struct instruction *out);
/* For the call that ends at the address. False if there is none. */
bool code_reader_call_before(struct code_reader *reader, uint64_t elf_address,
			     struct instruction *out);
