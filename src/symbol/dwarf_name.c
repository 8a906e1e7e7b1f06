/* The name of an inlined function. */
#include "symbol/dwarf_name.h"

#include <dwarf.h>

#include "base/text.h"
#include "elf/twins.h"
#include "symbol/demangle.h"
#include "symbol/dwarf_scopes.h"

enum {
	MOST_LINKS = 8, /* which may form a loop */
	MOST_QUALIFIERS = 16
};

struct declaration {
	struct dwarf_entry entry; /* the one that stands in its namespace or class */
	const char *name, *mangled;
	const char *linked; /* a name for the linker that does not look mangled */
};

static struct declaration find_declaration(struct dwarf_entry entry)
{
	struct declaration found = { .entry = entry };

	for (int links = 0; links < MOST_LINKS; links++) {
		const char *linked =
			dwarf_entry_string(&found.entry, DW_AT_linkage_name)
				?: dwarf_entry_string(&found.entry, DW_AT_MIPS_linkage_name);

		/* In C it is an alias for the linker, such as __GI_memcpy. */
		if (is_mangled(linked)) {
			found.mangled = linked;
			break;
		}
		found.linked = found.linked ?: linked;
		found.name = found.name ?: dwarf_entry_string(&found.entry, DW_AT_name);
		if (!dwarf_entry_follow(&found.entry, DW_AT_abstract_origin, &entry) &&
		    !dwarf_entry_follow(&found.entry, DW_AT_specification, &entry))
			break;
		found.entry = entry;
	}
	return found;
}

static bool is_closure(struct dwarf_scopes *scopes, uint32_t index)
{
	const struct dwarf_scope *all = scopes->all.items;
	struct dwarf_entry type = dwarf_scopes_entry(scopes, index);

	if ((all[index].tag != DW_TAG_structure_type && all[index].tag != DW_TAG_class_type) ||
	    dwarf_hasattr(&type.die, DW_AT_name))
		return false;
	for (uint32_t i = index + 1; i < all[index].after; i = all[i].after) {
		struct dwarf_entry member = dwarf_scopes_entry(scopes, i);

		if (starts_with(dwarf_entry_string(&member, DW_AT_name) ?: "", "operator()"))
			return true;
	}
	return false;
}

static uint64_t position_of(struct dwarf_entry *entry)
{
	return dwarf_entry_number(entry, DW_AT_decl_line, 0) << 32 |
	       dwarf_entry_number(entry, DW_AT_decl_column, 0);
}

/* Among those of its scope, in the order of the source, which unlike its line survives an edit. */
static unsigned number_of_lambda(struct dwarf_entry *closure)
{
	struct dwarf_scopes *scopes = dwarf_scopes_of(closure->unit);
	uint64_t position = position_of(closure);
	unsigned number = 1;

	if (!scopes)
		return number;
	const struct dwarf_scope *all = scopes->all.items;
	uint32_t parent = dwarf_scopes_parent(scopes, closure);
	size_t end = parent == NO_SCOPE ? scopes->all.count : all[parent].after;

	for (uint32_t i = parent == NO_SCOPE ? 0 : parent + 1; i < end; i = all[i].after) {
		struct dwarf_entry other = dwarf_scopes_entry(scopes, i);

		if (is_closure(scopes, i))
			number += (COMPARE(position_of(&other), position)
					   ?: COMPARE(all[i].die,
						      (const uint8_t *)closure->die.addr)) < 0;
	}
	return number;
}

static void add_own_name(struct buffer *out, struct declaration *declaration, const char *member)
{
	if (declaration->mangled)
		demangle(declaration->mangled, out);
	else if (declaration->name)
		buffer_text(out, declaration->name);
	else if (dwarf_tag(&declaration->entry.die) == DW_TAG_namespace)
		buffer_text(out, "(anonymous namespace)");
	else if (member && starts_with(member, "operator()"))
		buffer_printf(out, "{lambda#%u}", number_of_lambda(&declaration->entry));
	else
		buffer_text(out, "{unnamed type}");
}

static void add_qualified(struct buffer *out, struct declaration function)
{
	struct declaration path[MOST_QUALIFIERS] = { function };
	size_t depth = 1;

	for (; depth < MOST_QUALIFIERS && !path[depth - 1].mangled; depth++) {
		struct dwarf_entry *inner = &path[depth - 1].entry;
		struct dwarf_scopes *scopes = dwarf_scopes_of(inner->unit);
		uint32_t parent = scopes ? dwarf_scopes_parent(scopes, inner) : NO_SCOPE;

		out->failed |= !scopes;
		if (parent == NO_SCOPE)
			break;
		path[depth] = find_declaration(dwarf_scopes_entry(scopes, parent));
	}
	while (depth--) {
		add_own_name(out, &path[depth], depth ? path[depth - 1].name : NULL);
		buffer_text(out, depth ? "::" : "");
	}
}

static uint64_t language_of(struct dwarf_unit *unit)
{
	struct dwarf_entry root;

	return dwarf_unit_root(unit, &root) ? dwarf_entry_number(&root, DW_AT_language, 0) : 0;
}

static bool is_c(uint64_t language)
{
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

static bool has_namespaces(uint64_t language)
{
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == DW_LANG_Rust;
}

/* Line tables alone come with a list of names. What a compiler adds has no line either. */
static bool is_bare(struct declaration *function)
{
	struct dwarf_entry *entry = &function->entry;
	struct dwarf_scopes *scopes = dwarf_scopes_of(entry->unit);

	return scopes && dwarf_scopes_parent(scopes, entry) == NO_SCOPE && *function->name != '_' &&
	       !dwarf_hasattr(&entry->die, DW_AT_decl_line) &&
	       has_namespaces(language_of(entry->unit));
}

/* GCC gives no mangled name to what is local to a unit, and spells types unlike a demangler. */
static const char *symbol_of_instance(struct dwarf_entry call, struct binary *binary)
{
	struct dwarf_scopes *scopes = dwarf_scopes_of(call.unit);
	struct dwarf_entry origin;
	uint64_t address = scopes && dwarf_entry_follow(&call, DW_AT_abstract_origin, &origin)
				   ? dwarf_scopes_find_instance(scopes, &origin)
				   : 0;
	const char *symbol = address ? binary_symbol_at(binary, address) : NULL;

	return is_mangled(symbol) && !names_twins(symbol) ? symbol : NULL;
}

/* Where a symbol of that name would have the mark of a language, the function gets the same. */
static bool add_marked(struct buffer *out, const struct declaration *function,
		       struct binary *binary)
{
	const char *name = function->linked ?: function->name;

	/* Most programs are spared the reading of their symbols. */
	if (!name || !languages_may_mark(name) ||
	    (!function->linked && language_of(function->entry.unit) == DW_LANG_Go))
		return false;
	binary_symbol_at(binary, 0);
	const char *mark = languages_mark(&binary->symbols.languages, name);

	if (*mark)
		buffer_printf(out, "%s%s", mark, name);
	return *mark;
}

bool dwarf_name_add(struct buffer *out, struct dwarf_entry call, struct binary *binary)
{
	struct declaration function = find_declaration(call);

	if (!function.mangled && add_marked(out, &function, binary))
		return true;
	if (!function.mangled && function.name && !is_c(language_of(function.entry.unit)))
		function.mangled = symbol_of_instance(call, binary);
	if (function.mangled)
		buffer_text(out, function.mangled);
	else if (function.name)
		add_qualified(out, function);
	return function.mangled || !function.name || !is_bare(&function);
}
