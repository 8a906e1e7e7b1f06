/* The names that no symbol table has as they are. */
#pragma once

#include "elf/symbols.h"

/*
 * `symbols` are sorted, and an address still has all of its own. Renames the first of each address
 * where it must, and appends the stubs that have a name to `stubs`. False when out of memory.
 */
bool elf_symbols_make_names(struct elf_symbols *symbols, const struct elf_image *elf,
			    struct elf_symbol_list *stubs);
