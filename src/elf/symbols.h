/* The functions that an image's symbol tables name, by ELF address. */
#pragma once

#include "base/array.h"
#include "base/intern.h"
#include "elf/languages.h"
#include "elf/symtab.h"

struct elf_symbol {
	uint64_t start;
	uint64_t end;	  /* for a label, the end of its section: no more than an upper bound */
	const char *name; /* of twins, all their names: see elf/twins.h */
	uint8_t binding;
	bool has_versions; /* its name has an old version, here or at another address */
	bool is_static;	   /* local to its source file, and not merely hidden */
	bool is_label;	   /* its table gives no size */
	bool is_stub;	   /* a PLT entry that leads to `name` */
	bool is_indirect;  /* the code at its address only picks an implementation */
	bool is_dynamic;   /* from a table that lists only exports */
};

struct elf_symbol_list {
	struct elf_symbol *items;
	size_t count, capacity;
};

struct elf_symbols {
	/* Ascending, with one symbol for each start. */
	struct elf_symbol_list sorted;
	struct elf_symtab dynamic, full;
	struct languages languages;
	struct string_pool made_names;	   /* those that no table has as they are */
	const struct elf_image *full_from; /* NULL until they are read */
};

/* Copies the tables, which is quick. `debug` is the image's separate debug file, or NULL. */
void elf_symbols_read(const struct elf_image *elf, const struct elf_image *debug,
		      struct elf_symbols *out);
/* Then fills in `sorted`. False when out of memory. */
bool elf_symbols_index(struct elf_symbols *symbols, const struct elf_image *elf);
void elf_symbols_deinit(struct elf_symbols *symbols);
