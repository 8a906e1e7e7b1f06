/*
 * A stand-in for capstone's version MAJOR, with that version's constants, struct and spelling. It
 * knows only the instructions of tests/unit/test_disassembler.c, and only in AT&T's syntax.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef MAJOR
#define MAJOR 6
#endif
#if MAJOR < 6
#define ADDRESS "#"
#else
#define ADDRESS ""
#endif

enum {
	ARM64 = 1,
	X86 = MAJOR < 6 ? 3 : 4,
	ATT = MAJOR < 6 ? 2 : 8
};

struct instruction {
	unsigned id;
#if MAJOR >= 6
	uint64_t alias_id;
#endif
	uint64_t address;
	uint16_t size;
	uint8_t bytes[MAJOR < 5 ? 16 : 24];
	char mnemonic[32], operands[160];
};

static const struct {
	size_t architecture, size;
	const char *bytes, *mnemonic, *operands;
} known[] = {
	{ ARM64, 4, "\x04\x00\x00\x94", "bl", ADDRESS "0x1010" },
	{ ARM64, 4, "\xe1\xff\xff\x54", "b.ne", ADDRESS "0xffc" },
	{ ARM64, 4, "\x40\x00\x18\x36", "tbz", "w0, #3, " ADDRESS "0x1008" },
	{ ARM64, 4, "\x00\x00\x3f\xd6", "blr", "x0" },
	{ ARM64, 4, "\x00\x40\x00\x91", "add", "x0, x0, #0x10" },
	{ X86, 5, "\xe8\x0b\x00\x00\x00", "callq", "0x1010" },
	{ X86, 3, "\xf2\xeb\x05", "bnd jmp", "0x1008" },
	{ X86, 7, "\xff\x24\x25\x00\x20\x00\x00", "jmpq", "*0x2000" },
	{ X86, 3, "\xc5\xf8\x77", "vzeroupper", "" },
};

static size_t syntax;

/* Its one caller finds them with dlsym(). */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

unsigned cs_version(int *major, int *minor)
{
	*major = MAJOR;
	*minor = 0;
	return MAJOR << 8;
}

int cs_open(int architecture, int mode, size_t *handle)
{
	(void)mode;
	*handle = (size_t)architecture;
	return 0;
}

int cs_close(size_t *handle)
{
	*handle = syntax = 0;
	return 0;
}

int cs_option(size_t handle, int option, size_t value)
{
	syntax = handle == X86 && option == 1 ? value : syntax;
	return 0;
}

void *cs_malloc(size_t handle)
{
	fprintf(stderr, "stand-in for %d on architecture %zu\n", MAJOR, handle);
	return calloc(1, sizeof(struct instruction));
}

void cs_free(void *instructions, size_t count)
{
	(void)count;
	free(instructions);
}

bool cs_disasm_iter(size_t handle, const uint8_t **bytes, size_t *size, uint64_t *address,
		    struct instruction *out)
{
	for (size_t i = 0; i < sizeof(known) / sizeof(*known); i++) {
		if (known[i].architecture != handle || (handle == X86 && syntax != ATT) ||
		    known[i].size > *size || memcmp(*bytes, known[i].bytes, known[i].size) != 0)
			continue;
		*out = (struct instruction){ .address = *address, .size = known[i].size };
		strcpy(out->mnemonic, known[i].mnemonic);
		strcpy(out->operands, known[i].operands);
		*bytes += out->size;
		*size -= out->size;
		*address += out->size;
		return true;
	}
	return false;
}
