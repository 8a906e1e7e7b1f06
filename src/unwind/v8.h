/* V8's builtins are generated code that is linked into a program. Signal-safe. */
#pragma once

#include "unwind/arch.h"

/* For an address that has no CFI. */
bool is_in_v8(const struct arch *arch, const struct code *code, uint64_t elf_address);
