/* Finds a function of an image by its name. */
#include "elf/lookup.h"

#include <inttypes.h>

#include "base/name_list.h"
#include "base/text.h"
#include "elf/symtab.h"

/* Of the functions that share a name, those of the highest rank are meant. */
enum rank {
	RANK_LOCAL,
	RANK_OLD_VERSION,
	RANK_GLOBAL
};

struct candidate {
	const char *name;
	struct elf_function function;
	enum rank rank;
	bool is_indirect;
};

struct candidates {
	struct candidate *items;
	size_t count, capacity;
	struct name_list names;
};

struct versions {
	uint16_t *of_symbol;
	size_t count;
	uint8_t *definitions;
	size_t definitions_size;
};

static void candidates_deinit(struct candidates *candidates)
{
	free(candidates->items);
	name_list_deinit(&candidates->names);
}

static void versions_deinit(struct versions *versions)
{
	free(versions->of_symbol);
	free(versions->definitions);
}

static void versions_load(const struct elf_image *elf, struct versions *out)
{
	const Elf64_Shdr *indexes = elf_section_of_type(elf, SHT_GNU_versym);
	const Elf64_Shdr *definitions = elf_section_of_type(elf, SHT_GNU_verdef);

	if (!indexes || !definitions)
		return;
	out->of_symbol = elf_load(elf, indexes->sh_offset, indexes->sh_size);
	out->count = out->of_symbol ? indexes->sh_size / sizeof(*out->of_symbol) : 0;
	out->definitions = elf_load(elf, definitions->sh_offset, definitions->sh_size);
	out->definitions_size = out->definitions ? definitions->sh_size : 0;
}

static bool read_definition(const struct versions *versions, uint64_t at, void *out, size_t size)
{
	struct cursor c = cursor_over(versions->definitions, versions->definitions_size);

	cursor_take(&c, at, 1);
	cursor_copy(&c, out, size);
	return !c.failed;
}

/* NULL for a symbol without a version. The layout is the same in 32-bit images. */
static const char *version_name(const struct versions *versions, const struct elf_symtab *table,
				uint16_t index)
{
	Elf64_Verdef definition = { .vd_next = 1 };
	Elf64_Verdaux name;

	if (index <= VER_NDX_GLOBAL)
		return NULL;
	for (uint64_t at = 0;
	     definition.vd_next && read_definition(versions, at, &definition, sizeof(definition));
	     at += definition.vd_next)
		if (definition.vd_ndx == index &&
		    read_definition(versions, at + definition.vd_aux, &name, sizeof(name)))
			return name.vda_name < table->strings_size ? table->strings + name.vda_name
								   : NULL;
	return NULL;
}

static void add(struct candidates *all, struct candidate candidate, const char *separator,
		const char *version)
{
	candidate.name = name_list_add(&all->names, "%s%s%s", candidate.name, separator, version);
	if (candidate.name && !array_add(all, candidate))
		all->names.failed = true;
}

static void add_table(struct candidates *all, const struct elf_image *elf, uint32_t table_type)
{
	scoped(elf_symtab_deinit) struct elf_symtab table = { 0 };
	scoped(versions_deinit) struct versions versions = { 0 };

	elf_symtab_load(elf, table_type, &table);
	if (table_type == SHT_DYNSYM)
		versions_load(elf, &versions);
	for (size_t i = 0; i < table.count; i++) {
		Elf64_Sym symbol = elf_symtab_entry(&table, i);
		unsigned type = ELF64_ST_TYPE(symbol.st_info);
		uint16_t index = i < versions.count ? versions.of_symbol[i] : 0;
		struct candidate candidate = { .name = elf_symtab_name(&table, &symbol),
					       .function.size = symbol.st_size,
					       .is_indirect = type == STT_GNU_IFUNC };

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
		    !elf_offset_of(elf, symbol.st_value, &candidate.function.file_offset))
			continue;
		if (ELF64_ST_BIND(symbol.st_info) != STB_LOCAL)
			candidate.rank = index & VERSION_HIDDEN ? RANK_OLD_VERSION : RANK_GLOBAL;
		const char *version = version_name(&versions, &table, index & ~VERSION_HIDDEN);

		add(all, candidate, "", "");
		if (version)
			add(all, candidate, "@", version);
		if (version && !(index & VERSION_HIDDEN))
			add(all, candidate, "@@", version);
	}
}

static struct tacho_error *refuse_indirect(const struct candidates *all, const char *name)
{
	struct tacho_error *error = error_new(
		EINVAL, "'%s' is an indirect function (IFUNC), which only picks an implementation",
		name);

	array_each(other, all)
		if (!other->is_indirect && strstr(other->name, name) && !strchr(other->name, '@') &&
		    !same_string(other->name, name))
			return error_advise(
				error,
				"probe the implementation by its file offset or its name; "
				"one related name is '%s'",
				other->name);
	return error_advise(error, "probe the implementation by its file offset or its name");
}

static struct tacho_error *choose(const struct candidates *all, const char *name,
				  struct elf_function *out)
{
	struct candidate best = { 0 };
	const struct candidate *rival = NULL;

	array_each(candidate, all) {
		if (!same_string(candidate->name, name))
			continue;
		if (!best.name || candidate->rank > best.rank) {
			best = *candidate;
			rival = NULL;
		} else if (candidate->rank == best.rank &&
			   candidate->function.file_offset != best.function.file_offset) {
			rival = candidate;
		}
	}
	if (rival)
		return error_advise(error_new(EINVAL, "several functions are named '%s'", name),
				    "give a file offset instead, such as %#" PRIx64 " or %#" PRIx64,
				    best.function.file_offset, rival->function.file_offset);
	*out = best.function;
	return best.is_indirect ? refuse_indirect(all, name) : NULL;
}

struct tacho_error *elf_lookup_function(const struct elf_image *elf, const char *name,
					struct elf_function *out)
{
	scoped(candidates_deinit) struct candidates all = { 0 };
	const char *found;

	add_table(&all, elf, SHT_DYNSYM);
	add_table(&all, elf, SHT_SYMTAB);
	TRY(name_list_find(&all.names, name, &found));
	if (found)
		return choose(&all, found, out);
	return advise_nearest(
		error_new(ENOENT, "it defines no function '%s'", name), &all.names, name,
		"use a name as `nm` or `nm -D` prints it, or a file offset such as 0x1130");
}
