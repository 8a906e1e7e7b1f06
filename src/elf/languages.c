/* Finds the compilers of an image by the symbols of their runtimes, and then their functions. */
#include "elf/languages.h"

#include <ctype.h>

#include "base/text.h"
#include "elf/clone_suffix.h"

enum {
	LONGEST_NAME = 1024 /* of those that show another's language */
};

struct part {
	const char *text;
	size_t length;
};

bool is_mangled(const char *symbol)
{
	return symbol && *symbol == '_' && symbol[1] &&
	       (strchr("ZRDQ", symbol[1]) || strstr(symbol, "_MOD_"));
}

static bool has_symbol(const struct languages *languages, const char *before, struct part part,
		       const char *after)
{
	char name[LONGEST_NAME];
	size_t before_length = strlen(before), length = before_length + part.length + strlen(after);

	if (length >= sizeof(name))
		return false;
	strcpy(mempcpy(stpcpy(name, before), part.text, part.length), after);
	return map_get(&languages->names, hash_bytes(0, name, length)).number;
}

static bool ends_with(struct part name, const char *suffix)
{
	return name.length > strlen(suffix) &&
	       starts_with(name.text + name.length - strlen(suffix), suffix);
}

/* A unit has a counter of elaborations or the binder's checksums, or is itself a subprogram. */
static bool is_ada_unit(const struct languages *languages, struct part unit)
{
	static const char *const predefined[] = { "ada__", "gnat__", "interfaces__", "system__" };

	for (size_t i = 0; i < COUNT_OF(predefined); i++)
		if (starts_with(unit.text, predefined[i]))
			return true;
	return has_symbol(languages, "", unit, "_E") || has_symbol(languages, "", unit, "S") ||
	       has_symbol(languages, "", unit, "B") || has_symbol(languages, "_ada_", unit, "");
}

static bool is_ada(const struct languages *languages, struct part name)
{
	if (!islower((uint8_t)*name.text))
		return starts_with(name.text, "_ada_");
	for (const char *end = name.text; (end = strstr(end + 1, "__"));)
		if (is_ada_unit(languages, (struct part){ name.text, (size_t)(end - name.text) }))
			return true;
	return false;
}

/* A program is two functions: one with its name, and one with an underscore more. */
static bool is_cobol(const struct languages *languages, struct part name)
{
	name.length -= ends_with(name, "_");
	return strstr(name.text, "__") && has_symbol(languages, "", name, "") &&
	       has_symbol(languages, "", name, "_");
}

/* No function of C has a dot, but before a suffix or the number of a nested function. */
static bool is_gccgo(const struct languages *languages, struct part name)
{
	const char *dot = memchr(name.text, '.', name.length);

	(void)languages;
	return dot && !isdigit((uint8_t)dot[1]) && strchr(name.text, '_');
}

static bool is_haskell(const struct languages *languages, struct part name)
{
	if (!ends_with(name, "_info") || starts_with(name.text, "stg_"))
		return false;
	name.length -= strlen("_info");
	return has_symbol(languages, "", name, "_closure") || ends_with(name, "_con");
}

/* As in check_out__shop_12, and from Nim 2 on check_out__shop_u12. */
static bool is_nim(const struct languages *languages, struct part name)
{
	size_t length = name.length;

	(void)languages;
	while (length && isdigit((uint8_t)name.text[length - 1]))
		length--;
	struct part stem = { name.text, length };

	return length < name.length && isalpha((uint8_t)*name.text) && strstr(name.text, "__") &&
	       (ends_with(stem, "_") || ends_with(stem, "_u"));
}

static const struct {
	const char *mark;
	const char *runtime[2]; /* how the names of its runtime start */
	bool (*owns)(const struct languages *languages, struct part name);
} all[LANGUAGE_COUNT] = {
	[LANGUAGE_ADA] = { ADA_MARK, { "__gnat_", "_ada_" }, is_ada },
	[LANGUAGE_COBOL] = { COBOL_MARK, { "cob_module_" }, is_cobol },
	[LANGUAGE_GCCGO] = { GCCGO_MARK, { "__go_", "__gccgo_" }, is_gccgo },
	[LANGUAGE_HASKELL] = { HASKELL_MARK, { "stg_", "hs_main" }, is_haskell },
	[LANGUAGE_NIM] = { NIM_MARK, { "NimMain" }, is_nim },
};

static unsigned languages_shown_by(const char *name)
{
	/* Unrolled, this rules out most symbols by comparing two letters with constants. */
#pragma GCC unroll 16
	for (size_t i = 0; i < 2UL * LANGUAGE_COUNT; i++) {
		const char *start = all[i / 2].runtime[i % 2];

		if (start && name[0] == start[0] && name[1] == start[1] && starts_with(name, start))
			return 1U << i / 2;
	}
	return 0;
}

static const char *name_at(const struct elf_symtab *table, size_t index)
{
	Elf64_Sym entry = elf_symtab_entry(table, index);

	return elf_symtab_name(table, &entry);
}

static bool add_names(struct languages *languages, const struct elf_symtab *table)
{
	for (size_t i = 0; i < table->count; i++) {
		const char *name = name_at(table, i);

		if (!map_put_number(&languages->names,
				    hash_bytes(0, name, strnlen(name, LONGEST_NAME)), 1))
			return false;
	}
	return true;
}

bool languages_find(struct languages *out, const struct elf_symtab *dynamic,
		    const struct elf_symtab *full)
{
	for (size_t i = 0; i < dynamic->count; i++)
		out->found |= languages_shown_by(name_at(dynamic, i));
	for (size_t i = 0; i < full->count; i++)
		out->found |= languages_shown_by(name_at(full, i));
	return !out->found || (add_names(out, dynamic) && add_names(out, full));
}

void languages_deinit(struct languages *languages)
{
	map_deinit(&languages->names);
}

const char *languages_mark(const struct languages *languages, const char *name)
{
	if (!languages->found || is_mangled(name) || strnlen(name, LONGEST_NAME) == LONGEST_NAME)
		return "";
	struct part stem = { name, length_without_clone_suffix(name) };

	for (enum language i = 0; i < LANGUAGE_COUNT; i++)
		if (languages_have(languages, i) && all[i].owns(languages, stem))
			return all[i].mark;
	return "";
}

bool languages_may_mark(const char *name)
{
	return starts_with(name, "_ada_") ||
	       (*name != '_' && (strstr(name, "__") || strchr(name, '.')));
}
