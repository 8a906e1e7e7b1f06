/* Picks the demangler for a name, and lists the names of twins. */
#include "symbol/demangle.h"

#include "base/scoped.h"
#include "base/text.h"
#include "elf/clone_suffix.h"
#include "elf/twins.h"
#include "symbol/demangle_languages.h"

/* The demanglers take stack in proportion to the input. */
#define LONGEST_MANGLED (16 * KIB)

enum {
	FEWEST_TWINS_SHOWN = 3,
	MOST_TWINS_SHOWN = 8,
	LONG_NAME = 240
};

static bool is_pascal(const char *symbol)
{
	return strstr(symbol, "_$$_");
}

static const struct mangling {
	const char *start;
	demangler *demangle;
	bool (*applies)(const char *symbol); /* NULL if the start is enough */
} manglings[] = {
	/* Rust first, as its older names are also valid C++. */
	{ "_ZN", demangle_rust, NULL },
	{ "_Z", demangle_cxx, NULL },
	{ "_R", demangle_rust, NULL },
	{ "_D", demangle_d, NULL },
	{ "_Q", demangle_flang, NULL },
	{ "__", demangle_gfortran, NULL },
	{ "_i_", demangle_objc, NULL },
	{ "_c_", demangle_objc, NULL },
	{ "caml", demangle_ocaml, NULL },
	{ ADA_MARK, demangle_ada, NULL },
	{ COBOL_MARK, demangle_cobol, NULL },
	{ GCCGO_MARK, demangle_gccgo, NULL },
	{ HASKELL_MARK, demangle_haskell, NULL },
	{ NIM_MARK, demangle_nim, NULL },
	{ "", demangle_pascal, is_pascal },
	{ "", demangle_haskell, is_surely_haskell },
};

static bool applies(const struct mangling *mangling, const char *symbol)
{
	return mangling->applies
		       ? mangling->applies(symbol)
		       : *symbol == *mangling->start && starts_with(symbol, mangling->start);
}

static size_t length_of_mark(const char *symbol)
{
	for (size_t i = 0; *symbol == '(' && i < COUNT_OF(manglings); i++)
		if (*manglings[i].start == '(' && starts_with(symbol, manglings[i].start))
			return strlen(manglings[i].start);
	return 0;
}

/* Without a version, or the number that link-time optimisation changes with every build. */
static size_t stem_length(const char *symbol)
{
	const char *number = strstr(symbol, ".llvm.");
	size_t length = strcspn(symbol, "@");

	/* Go's names may have either inside: in a struct's tags, or as a function called llvm. */
	if (strcspn(symbol, "{") < length)
		return strlen(symbol);
	if (number && number + 6 + strspn(number + 6, "0123456789ABCDEF") == symbol + length)
		return (size_t)(number - symbol);
	return length ?: strlen(symbol);
}

static bool try_manglings(const char *symbol, struct buffer *out)
{
	size_t length = stem_length(symbol), start = out->size;
	char name[LONGEST_MANGLED + 1];

	if (length > LONGEST_MANGLED)
		return false;
	*(char *)mempcpy(name, symbol, length) = '\0';
	name[length_without_clone_suffix(name)] = '\0';
	for (size_t i = 0; i < COUNT_OF(manglings); i++) {
		if (applies(&manglings[i], name) &&
		    manglings[i].demangle(name + length_of_mark(name), out))
			return true;
		out->size = start;
	}
	return false;
}

static void demangle_one(const char *symbol, struct buffer *out)
{
	size_t mark = length_of_mark(symbol);

	if (!try_manglings(symbol, out))
		buffer_add(out, symbol + mark, stem_length(symbol + mark));
}

/* Appends each name with its terminator, and gives their number. */
static size_t demangle_each(const char *symbol, struct buffer *names)
{
	scoped_buffer one = { 0 };
	size_t count = 0;

	for (const char *at = symbol; at; count++) {
		const char *end = strstr(at, TWIN_SEPARATOR);

		one.size = 0;
		buffer_add(&one, at, end ? (size_t)(end - at) : strlen(at));
		one.size = length_without_clone_suffix(buffer_string(&one));
		demangle_one(buffer_string(&one), names);
		buffer_char(names, '\0');
		at = end ? end + strlen(TWIN_SEPARATOR) : NULL;
	}
	names->failed |= one.failed;
	return count;
}

/* Sorts the names, and gives how many are left without repeats. */
static size_t sort_distinct(const char **names, size_t count)
{
	size_t kept = 0;

	qsort(names, count, sizeof(*names), compare_strings);
	for (size_t i = 0; i < count; i++)
		if (!kept || !same_string(names[kept - 1], names[i]))
			names[kept++] = names[i];
	return kept;
}

static void add_some(struct buffer *out, const char *const *names, size_t count)
{
	size_t start = out->size, shown = 0;

	for (; shown < MIN(count, MOST_TWINS_SHOWN) &&
	       (shown < FEWEST_TWINS_SHOWN || out->size - start < LONG_NAME);
	     shown++)
		buffer_printf(out, "%s%s", shown ? TWIN_SEPARATOR : "", names[shown]);
	if (shown < count)
		buffer_printf(out, TWIN_SEPARATOR "%zu more", count - shown);
}

void demangle_with_twins(const char *symbol, struct buffer *out, struct buffer *twins)
{
	scoped_buffer text = { 0 };

	if (!names_twins(symbol)) {
		demangle_one(symbol, out);
		return;
	}
	size_t count = demangle_each(symbol, &text);
	scoped_memory const char **names =
		text.failed || !count ? NULL : calloc(count, sizeof(*names));

	if (!names) {
		out->failed = true;
		return;
	}
	for (size_t i = 0; i < count; i++)
		names[i] = i ? strchr(names[i - 1], '\0') + 1 : (const char *)text.bytes;
	count = sort_distinct(names, count);
	add_some(out, names, count);
	for (size_t i = 0; count > 1 && i < count; i++)
		buffer_add(twins, names[i], strlen(names[i]) + 1);
}

void demangle(const char *symbol, struct buffer *out)
{
	scoped_buffer unused = { 0 };

	demangle_with_twins(symbol, out, &unused);
}

/* Puts the lengths back before the parts of a path, for Rust's demangler to judge. */
static bool finish_rust(const char *name, struct buffer *out)
{
	scoped_buffer mangled = { 0 };

	if (!strstr(name, "::h") || strlen(name) > LONGEST_MANGLED)
		return false;
	buffer_text(&mangled, "_ZN");
	for (const char *part = name; part;) {
		const char *next = strstr(part, "::");
		int length = (int)(next ? (size_t)(next - part) : strlen(part));

		buffer_printf(&mangled, "%d%.*s", length, length, part);
		part = next ? next + 2 : NULL;
	}
	buffer_char(&mangled, 'E');
	const char *symbol = buffer_string(&mangled);

	out->failed |= mangled.failed;
	return demangle_rust(symbol, out);
}

void demangle_text(const char *name, struct buffer *out)
{
	if (strstr(name, "@@") || strstr(name, "@GLIBC"))
		demangle_one(name, out);
	/* No symbol has a space, and what follows one would be lost as a suffix. */
	else if (strchr(name, ' ') || !(try_manglings(name, out) || finish_rust(name, out)))
		buffer_text(out, name);
}
