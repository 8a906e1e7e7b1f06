/*
 * Whichever of capstone 4, 5 and 6 is installed. Their constants and structs differ, so no
 * version's header is used.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct capstone;

/* The texts last until the next instruction is decoded. */
struct capstone_instruction {
	size_t size;
	const char *mnemonic, *operands;
};

/* For x86-64, or else for arm64. */
struct tacho_error *capstone_open(bool is_x86, bool wants_intel, struct capstone **out);
void capstone_close(struct capstone *capstone);
/* False if the bytes start with no instruction that it knows. */
bool capstone_decode(struct capstone *capstone, const uint8_t *bytes, size_t size, uint64_t address,
		     struct capstone_instruction *out);
