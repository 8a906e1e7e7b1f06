/* The functions that an image's symbol tables name. */
#include "elf/symbols.h"

#include "base/numbers.h"
#include "base/scoped.h"
#include "base/text.h"
#include "elf/made_names.h"

/* The end of the code section that holds the symbol; 0 if it is not in one. */
static uint64_t code_section_end(const struct elf_image *elf, const Elf64_Sym *entry)
{
	if (entry->st_shndx >= elf->section_count)
		return 0;
	const Elf64_Shdr *section = &elf->sections[entry->st_shndx];

	return section->sh_flags & SHF_EXECINSTR ? section->sh_addr + section->sh_size : 0;
}

/* GNU ld lists the symbols that it made local last, under a file without a name. */
static size_t end_of_source_files(const struct elf_symtab *table)
{
	for (size_t i = table->count; i--;) {
		Elf64_Sym entry = elf_symtab_entry(table, i);

		if (ELF64_ST_TYPE(entry.st_info) == STT_FILE)
			return *elf_symtab_name(table, &entry) ? table->count : i;
	}
	return table->count;
}

/* Assemblers leave symbols without a type, and GHC calls some of its code data. */
static bool may_be_code(const struct elf_symbols *symbols, unsigned type)
{
	return type == STT_NOTYPE ||
	       (type == STT_OBJECT && languages_have(&symbols->languages, LANGUAGE_HASKELL));
}

static uint64_t hash_of_name(const struct elf_symtab *table, size_t index)
{
	const size_t longest = 256;
	Elf64_Sym entry = elf_symtab_entry(table, index);
	const char *name = elf_symtab_name(table, &entry);

	return hash_bytes(0, name, strnlen(name, longest));
}

/* Notes the hashes of the names that have one. */
static bool find_old_versions(const struct elf_image *elf, const struct elf_symtab *dynamic,
			      struct map *out)
{
	const Elf64_Shdr *section = elf_section_of_type(elf, SHT_GNU_versym);
	scoped_memory uint16_t *versions =
		section ? elf_load(elf, section->sh_offset, section->sh_size) : NULL;

	for (size_t i = 0; versions && i < MIN(dynamic->count, section->sh_size / 2); i++)
		if (versions[i] & VERSION_HIDDEN &&
		    !map_put_number(out, hash_of_name(dynamic, i), 1))
			return false;
	return true;
}

static bool add_table(struct elf_symbols *symbols, const struct elf_image *elf,
		      const struct elf_symtab *table)
{
	size_t statics_end = end_of_source_files(table);
	scoped(map_deinit) struct map old_versions = { 0 };

	if (table == &symbols->dynamic && !find_old_versions(elf, table, &old_versions))
		return false;
	for (size_t i = 0; i < table->count; i++) {
		Elf64_Sym entry = elf_symtab_entry(table, i);
		unsigned type = ELF64_ST_TYPE(entry.st_info);
		bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;

		if (entry.st_shndx == SHN_UNDEF ||
		    !(is_function || (may_be_code(symbols, type) && code_section_end(elf, &entry))))
			continue;
		struct elf_symbol symbol = {
			.start = entry.st_value,
			.end = entry.st_size ? entry.st_value + entry.st_size
					     : code_section_end(elf, &entry),
			.name = elf_symtab_name(table, &entry),
			.binding = ELF64_ST_BIND(entry.st_info),
			.has_versions = old_versions.count &&
					map_get(&old_versions, hash_of_name(table, i)).number,
			.is_static = ELF64_ST_BIND(entry.st_info) == STB_LOCAL && i < statics_end,
			.is_label = !entry.st_size,
			.is_indirect = type == STT_GNU_IFUNC,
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
	order = order ?: COMPARE(a->is_indirect, b->is_indirect);
	order = order ?: COMPARE(a->is_dynamic, b->is_dynamic);
	order = order ?: COMPARE(is_old_version(a->name), is_old_version(b->name));
	order = order ?: COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
	order = order ?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	order = order ?: COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK);
	order = order ?: COMPARE(strlen(b->name), strlen(a->name));
	return order ?: strcmp(a->name, b->name);
}

/* Keeps the first symbol of each address, unless it is a label inside a function. */
static void drop_others(struct elf_symbols *symbols)
{
	uint64_t covered = 0;
	size_t kept = 0;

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

/* From the end, as sorting all the symbols again would take as long as the first time. */
static bool merge_stubs(struct elf_symbols *symbols, struct elf_symbol_list *list)
{
	size_t others = symbols->sorted.count, stubs = list->count;

	array_sort(list, compare_symbols);
	array_each(stub, list)
		if (!array_add(&symbols->sorted, *stub))
			return false;
	for (struct elf_symbol *all = symbols->sorted.items; stubs;) {
		struct elf_symbol *last = &all[others + stubs - 1];

		if (others && compare_symbols(&all[others - 1], &list->items[stubs - 1]) > 0)
			*last = all[--others];
		else
			*last = list->items[--stubs];
	}
	return true;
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
	struct elf_symbol_list stubs = { 0 };

	if (!languages_find(&symbols->languages, &symbols->dynamic, &symbols->full) ||
	    !add_table(symbols, elf, &symbols->dynamic) ||
	    !add_table(symbols, symbols->full_from, &symbols->full))
		return false;
	array_sort(&symbols->sorted, compare_symbols);
	bool ok = elf_symbols_make_names(symbols, elf, &stubs);

	drop_others(symbols);
	ok = ok && merge_stubs(symbols, &stubs);
	drop_others(symbols);
	free(stubs.items);
	return ok;
}

void elf_symbols_deinit(struct elf_symbols *symbols)
{
	free(symbols->sorted.items);
	languages_deinit(&symbols->languages);
	string_pool_deinit(&symbols->made_names);
	elf_symtab_deinit(&symbols->dynamic);
	elf_symtab_deinit(&symbols->full);
	*symbols = (struct elf_symbols){ 0 };
}
