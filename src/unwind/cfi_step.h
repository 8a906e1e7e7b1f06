/* One step to the caller with every register, by interpreting the CFI. Signal-safe. */
#pragma once

#include "unwind/arch.h"
#include "unwind/expression.h"

/* Changes `registers` only if it gives EVALUATED. */
enum evaluation cfi_step(const struct arch *arch, const struct cfi_entry *entry,
			 uint64_t elf_address, const struct stack *stack,
			 struct registers *registers);
