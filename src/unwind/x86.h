/* The operations of struct arch that x86-64 and 32-bit x86 share. */
#pragma once

#include "unwind/arch.h"
#include "unwind/instruction.h"

bool x86_ends_in_call(const uint8_t before[CALL_WINDOW], int64_t *distance);
unsigned x86_pushed_by_plt(const struct elf_image *elf, uint64_t file_offset);
bool x86_is_new_thread(const struct bare_leaf *leaf, uint64_t pc);
