/* The name of an inlined function. */
#include "symbol/dwarf_name.h"

#include <dwarf.h>

#include "base/text.h"
#include "symbol/demangle.h"
#include "symbol/dwarf_scopes.h"

enum {
	MOST_LINKS = 8, /* which may form a loop */
	MOST_QUALIFIERS = 16
};

struct declaration {
	struct dwarf_entry entry; /* the one that stands in its namespace or class */
	const char *name, *mangled;
};

static bool is_mangled(const char *name)
{
	return name && (starts_with(name, "_Z") || starts_with(name, "_R"));
}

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
		found.name = found.name ?: dwarf_entry_string(&found.entry, DW_AT_name);
		if (!dwarf_entry_follow(&found.entry, DW_AT_abstract_origin, &entry) &&
		    !dwarf_entry_follow(&found.entry, DW_AT_specification, &entry))
			break;
		found.entry = entry;
	}
	return found;
}

static void add_own_name(struct buffer *out, struct declaration *declaration, const char *member)
{
	if (declaration->mangled)
		demangle(declaration->mangled, out);
	else if (declaration->name)
		buffer_text(out, declaration->name);
	else if (dwarf_tag(&declaration->entry.die) == DW_TAG_namespace)
		buffer_text(out, "(anonymous namespace)");
	else
		buffer_text(out, member && starts_with(member, "operator()") ? "{lambda}"
									     : "{unnamed type}");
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

static bool is_c(struct dwarf_unit *unit)
{
	struct dwarf_entry root;
	uint64_t language =
		dwarf_unit_root(unit, &root) ? dwarf_entry_number(&root, DW_AT_language, 0) : 0;

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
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

	return is_mangled(symbol) ? symbol : NULL;
}

void dwarf_name_add(struct buffer *out, struct dwarf_entry call, struct binary *binary)
{
	struct declaration function = find_declaration(call);

	if (!function.mangled && function.name && !is_c(function.entry.unit))
		function.mangled = symbol_of_instance(call, binary);
	if (function.mangled)
		buffer_text(out, function.mangled);
	else if (function.name)
		add_qualified(out, function);
}
