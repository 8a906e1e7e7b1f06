/* Divides code that has neither symbols nor unwind tables into functions, by its calls and jumps.
 */
#pragma once

#include "base/map.h"
#include "unwind/code.h"

/* Of the gaps that have been divided. A zeroed one is empty. */
struct function_starts {
	struct map by_gap;
};

void function_starts_deinit(struct function_starts *starts);
/*
 * Narrows [*start, *end), a gap between known functions, to the function at the ELF address. Where
 * the code cannot be read, that is one byte. False when out of memory.
 */
bool function_starts_narrow(struct function_starts *starts, const struct code *code,
			    uint64_t elf_address, uint64_t *start, uint64_t *end);
