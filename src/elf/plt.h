/* The stubs of the procedure linkage table, which have no symbols of their own. */
#pragma once

#include "base/array.h"
#include "elf/image.h"

struct elf_stub {
	uint64_t start, end;
	uint32_t dynamic_index; /* the symbol it leads to, or 0 */
	uint64_t resolver; /* else the ELF address of the indirect function that picks its target */
};

struct elf_stubs {
	struct elf_stub *items;
	size_t count, capacity;
};

/* False when out of memory. */
bool elf_stubs_find(const struct elf_image *elf, struct elf_stubs *out);
