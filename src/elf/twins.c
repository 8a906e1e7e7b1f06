/* Tells folded functions from aliases. No tool marks either, so it goes by how aliases are made. */
#include "elf/twins.h"

#include <ctype.h>

#include "base/scoped.h"
#include "base/text.h"
#include "elf/clone_suffix.h"

/* Only a crafted table has more, by giving every symbol the same long name. */
#define LONGEST_JOINED (4 * MIB)

bool names_twins(const char *name)
{
	const char *separator = strstr(name, TWIN_SEPARATOR);

	/* The tags of a struct in one of Go's names may have any words. */
	return separator && !memchr(name, '{', (size_t)(separator - name));
}

bool elf_may_fold_exports(const struct elf_image *elf)
{
	static const char *const tools[] = { "LLD", "mold", "rustc" };
	const Elf64_Shdr *frames = elf_section(elf, ".eh_frame"), *code = elf_section(elf, ".text");
	const Elf64_Shdr *comment = elf_section(elf, ".comment");

	/* Packagers remove the comment, but only lld and mold put the CFI before the code. */
	if (elf_section(elf, ".note.gnu.gold-version") ||
	    (frames && code && frames->sh_addr < code->sh_addr))
		return true;
	scoped_memory char *text =
		comment ? elf_load(elf, comment->sh_offset, comment->sh_size) : NULL;

	for (size_t i = 0; text && i < COUNT_OF(tools); i++)
		if (memmem(text, comment->sh_size, tools[i], strlen(tools[i])))
			return true;
	return false;
}

/* Whether `at` is in one of the identifiers, each after its length, that a C++ name starts with. */
static bool is_in_leading_identifier(const char *name, size_t at)
{
	size_t next = strspn(name, "_ZNKL");

	while (next <= at && isdigit((uint8_t)name[next])) {
		char *start = NULL;
		size_t length = strtoul(name + next, &start, 10);

		next = (size_t)(start - name) + MIN(length, at);
	}
	return next > at;
}

/* C++ has several constructors and destructors for each that is written: C1, C2, CI1, D1, D2. */
static bool is_number_of_variant(const char *name, size_t at)
{
	if (!starts_with(name, "_Z") || !isdigit((uint8_t)name[at]) ||
	    is_in_leading_identifier(name, at))
		return false;
	return starts_with(name + at - 2, "CI") ||
	       (strchr("CD", name[at - 1]) && name[at + 1] && strchr("EIB", name[at + 1]));
}

static bool are_variants(const char *a, const char *b, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (a[i] != b[i] && !(is_number_of_variant(a, i) && isdigit((uint8_t)b[i])))
			return false;
	return true;
}

/* Libraries call their own exports by names such as _f, INT_f and IA__f. */
static bool has_private_prefix(const char *name, size_t length, const char *other,
			       size_t other_length)
{
	size_t prefix = length - other_length;

	return length > other_length && name[prefix - 1] == '_' &&
	       strspn(name, "_ABCDEFGHIJKLMNOPQRSTUVWXYZ") >= prefix &&
	       memcmp(name + prefix, other, other_length) == 0;
}

static bool have_one_name(const char *a, const char *b)
{
	size_t a_length = length_without_clone_suffix(a), b_length = length_without_clone_suffix(b);

	return a_length == b_length ? are_variants(a, b, a_length)
				    : has_private_prefix(a, a_length, b, b_length) ||
					      has_private_prefix(b, b_length, a, a_length);
}

/* The C library has reserved names for its functions, and gives them weak ones for programs. */
static bool is_usual_alias(const struct elf_symbol *symbol)
{
	return !is_mangled(symbol->name) &&
	       (symbol->binding == STB_WEAK || starts_with(symbol->name, "__") ||
		starts_with(symbol->name, "_IO_"));
}

static bool is_twin(const struct elf_symbol *symbol, const struct elf_symbol *first,
		    bool may_fold_exports)
{
	if (symbol->is_label || symbol->end != first->end ||
	    symbol->is_indirect != first->is_indirect || same_string(symbol->name, first->name) ||
	    is_usual_alias(symbol) || have_one_name(symbol->name, first->name))
		return false;
	/* GCC folds a function away only if nothing outside can take its address. */
	return may_fold_exports || (is_mangled(symbol->name) && is_mangled(first->name)) ||
	       symbol->is_static || first->is_static;
}

/* Each version of a name is a function that is written under another name. */
static bool has_versions(const struct elf_symbol *group, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if ((group[i].has_versions || strchr(group[i].name, '@')) &&
		    !is_mangled(group[i].name))
			return true;
	return false;
}

/* musl gives static functions weak names. GCC folds nothing into a function that is itself weak. */
static bool is_one_with_weak_names(const struct elf_symbol *group, size_t count)
{
	size_t strong = 0;

	for (size_t i = 0; i < count; i++)
		strong += group[i].binding != STB_WEAK;
	return strong == 1 && !is_mangled(group->name);
}

bool twins_join(const struct elf_symbol *group, size_t count, bool may_fold_exports,
		struct buffer *out)
{
	size_t start = out->size;

	if (!may_fold_exports && is_one_with_weak_names(group, count))
		return false;
	for (size_t i = 1; i < count && out->size - start < LONGEST_JOINED; i++) {
		if (!is_twin(&group[i], group, may_fold_exports))
			continue;
		if (out->size == start && has_versions(group, count))
			return false;
		if (out->size == start)
			buffer_text(out, group->name);
		buffer_text(out, TWIN_SEPARATOR);
		buffer_text(out, group[i].name);
	}
	return out->size > start;
}
