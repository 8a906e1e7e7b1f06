/* Kernel modules. */
#include "symbol/kernel_module.h"

#include <stdio.h>

#include "base/file.h"
#include "base/scoped.h"
#include "elf/symtab.h"

void kernel_module_name(const char *path, char name[MODULE_NAME_SIZE])
{
	const char *start = file_base_name(path);

	start += *start == '[';
	snprintf(name, MODULE_NAME_SIZE, "%.*s", (int)strcspn(start, ".]"), start);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
}

struct build_id kernel_module_build_id(const char *name)
{
	scoped_buffer path = { 0 };
	scoped_buffer notes = { 0 };

	buffer_printf(&path, "/sys/module/%s/notes/.note.gnu.build-id", name);
	file_read_all(buffer_string(&path), &notes);
	return build_id_in_notes(cursor_over(notes.bytes, notes.size));
}

/* The kernel lays out code in the order of the file, and may size all but .text anew. */
static size_t leading_section(const struct elf_image *elf)
{
	const Elf64_Shdr *text = elf_section(elf, ".text");

	for (size_t i = 0; i < elf->section_count; i++)
		if (elf->sections[i].sh_flags & SHF_EXECINSTR && elf->sections[i].sh_size)
			return &elf->sections[i] == text ? i : 0;
	return 0;
}

bool kernel_module_read_functions(const struct elf_image *elf, uint64_t start,
				  struct jit_table *out)
{
	scoped(elf_symtab_deinit) struct elf_symtab table = { 0 };
	size_t section = leading_section(elf);

	elf_symtab_load(elf, SHT_SYMTAB, &table);
	for (size_t i = 0; section && i < table.count; i++) {
		Elf64_Sym symbol = elf_symtab_entry(&table, i);
		struct jit_function function = { .start = start + symbol.st_value,
						 .size = symbol.st_size,
						 .rank = i,
						 .name = elf_symtab_name(&table, &symbol) };

		if (symbol.st_shndx == section && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    !jit_table_add(out, function))
			return false;
	}
	return true;
}
