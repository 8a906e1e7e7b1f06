/* A copy of one ELF symbol table and its strings. */
#pragma once

#include "elf/image.h"

/* Marks an entry of .gnu.version that is not the default of its name. */
enum {
	VERSION_HIDDEN = 0x8000
};

struct elf_symtab {
	void *entries;
	size_t count;
	char *strings;
	size_t strings_size;
	bool is_64_bit;
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. Leaves `out` empty if the image has no such table. */
void elf_symtab_load(const struct elf_image *elf, uint32_t type, struct elf_symtab *out);
void elf_symtab_deinit(struct elf_symtab *table);
Elf64_Sym elf_symtab_entry(const struct elf_symtab *table, size_t index);

static inline const char *elf_symtab_name(const struct elf_symtab *table, const Elf64_Sym *symbol)
{
	return symbol->st_name < table->strings_size ? table->strings + symbol->st_name : "";
}
