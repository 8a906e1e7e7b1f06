/* The functions that an image's symbol tables name. */
#include "elf/symbols.h"

#include "base/numbers.h"
#include "base/text.h"
#include "elf/plt.h"

/* The end of the code section that holds the symbol; 0 if it is not in one. */
static uint64_t code_section_end(const struct elf_image *elf, const Elf64_Sym *entry)
{
	if (entry->st_shndx >= elf->section_count)
		return 0;
	const Elf64_Shdr *section = &elf->sections[entry->st_shndx];

	return section->sh_flags & SHF_EXECINSTR ? section->sh_addr + section->sh_size : 0;
}

static bool add_table(struct elf_symbols *symbols, const struct elf_image *elf,
		      const struct elf_symtab *table)
{
	for (size_t i = 0; i < table->count; i++) {
		Elf64_Sym entry = elf_symtab_entry(table, i);
		unsigned type = ELF64_ST_TYPE(entry.st_info);
		bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;

		if (entry.st_shndx == SHN_UNDEF ||
		    !(is_function || (type == STT_NOTYPE && code_section_end(elf, &entry))))
			continue;
		struct elf_symbol symbol = {
			.start = entry.st_value,
			.end = entry.st_size ? entry.st_value + entry.st_size
					     : code_section_end(elf, &entry),
			.name = elf_symtab_name(table, &entry),
			.binding = ELF64_ST_BIND(entry.st_info),
			.is_label = !entry.st_size,
			.is_dynamic = table == &symbols->dynamic,
		};

		/* Assemblers leave marks such as $x and .L1 that name nothing. */
		if (symbol.end <= symbol.start || !*symbol.name ||
		    (!is_function && strchr("$.", *symbol.name)))
			continue;
		if (!array_add(&symbols->sorted, symbol))
			return false;
	}
	return true;
}

static bool is_old_version(const char *name)
{
	const char *version = strchr(name, '@');

	return version && version[1] != '@';
}

/* Of several names for one address, the one that a programmer would have written sorts first. */
static int compare_symbols(const void *left, const void *right)
{
	const struct elf_symbol *a = left, *b = right;
	int order = COMPARE(a->start, b->start);

	order = order ?: COMPARE(a->is_label, b->is_label);
	order = order ?: COMPARE(b->is_stub, a->is_stub);
	order = order ?: COMPARE(a->is_dynamic, b->is_dynamic);
	order = order ?: COMPARE(is_old_version(a->name), is_old_version(b->name));
	order = order ?: COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
	order = order ?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	order = order ?: COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK);
	order = order ?: COMPARE(strlen(b->name), strlen(a->name));
	return order ?: strcmp(a->name, b->name);
}

/* Sorts, and drops aliases and the labels that lie inside a function. */
static void settle(struct elf_symbols *symbols)
{
	uint64_t covered = 0;
	size_t kept = 0;

	array_sort(&symbols->sorted, compare_symbols);
	array_each(symbol, &symbols->sorted) {
		if ((kept && symbols->sorted.items[kept - 1].start == symbol->start) ||
		    (symbol->is_label && symbol->start < covered))
			continue;
		if (!symbol->is_label)
			covered = MAX(covered, symbol->end);
		symbols->sorted.items[kept++] = *symbol;
	}
	symbols->sorted.count = kept;
}

static bool add_stubs(struct elf_symbols *symbols, const struct elf_image *elf)
{
	struct elf_stubs stubs = { 0 };
	size_t sorted_count = symbols->sorted.count;
	bool ok = elf_stubs_find(elf, &stubs);

	array_each(stub, &stubs) {
		struct elf_symbol symbol = { .start = stub->start,
					     .end = stub->end,
					     .is_stub = true };

		if (stub->dynamic_index && stub->dynamic_index < symbols->dynamic.count) {
			Elf64_Sym entry = elf_symtab_entry(&symbols->dynamic, stub->dynamic_index);

			symbol.name = elf_symtab_name(&symbols->dynamic, &entry);
		} else {
			size_t below = count_up_to(symbols->sorted.items, sorted_count, start,
						   stub->resolver);

			if (below && symbols->sorted.items[below - 1].start == stub->resolver)
				symbol.name = symbols->sorted.items[below - 1].name;
		}
		if (symbol.name && *symbol.name)
			ok = ok && array_add(&symbols->sorted, symbol);
	}
	free(stubs.items);
	return ok;
}

void elf_symbols_read(const struct elf_image *elf, const struct elf_image *debug,
		      struct elf_symbols *out)
{
	*out = (struct elf_symbols){ .full_from = debug && elf_section_of_type(debug, SHT_SYMTAB)
							  ? debug
							  : elf };
	elf_symtab_load(elf, SHT_DYNSYM, &out->dynamic);
	elf_symtab_load(out->full_from, SHT_SYMTAB, &out->full);
}

bool elf_symbols_index(struct elf_symbols *symbols, const struct elf_image *elf)
{
	if (!add_table(symbols, elf, &symbols->dynamic) ||
	    !add_table(symbols, symbols->full_from, &symbols->full))
		return false;
	settle(symbols);
	if (!add_stubs(symbols, elf))
		return false;
	settle(symbols);
	return true;
}

void elf_symbols_deinit(struct elf_symbols *symbols)
{
	free(symbols->sorted.items);
	elf_symtab_deinit(&symbols->dynamic);
	elf_symtab_deinit(&symbols->full);
	*symbols = (struct elf_symbols){ 0 };
}
