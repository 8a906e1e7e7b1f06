/* The manglings that only replace characters. Each is read from left to right. */
#include "symbol/demangle_languages.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"

static void add_between(struct buffer *out, const char *start, const char *end)
{
	buffer_add(out, start, (size_t)(end - start));
}

static bool is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

/* False unless there are that many digits, and they are not all zero. */
static bool read_hex(const char *at, size_t digits, uint32_t *out)
{
	*out = 0;
	for (size_t i = 0; i < digits; i++) {
		int c = tolower((uint8_t)at[i]);

		if (!isxdigit(c))
			return false;
		*out = *out << 4 | (uint32_t)(isdigit(c) ? c - '0' : c - 'a' + 10);
	}
	return *out;
}

static void add_utf8(struct buffer *out, uint32_t code)
{
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	buffer_u8(out, (uint8_t)((more ? 0xff80 >> more : 0) | code >> 6 * more));
	while (more--)
		buffer_u8(out, 0x80 | (code >> 6 * more & 0x3f));
}

/* Appends the character of `plain` that is where `code` is in `codes`. */
static bool add_decoded(struct buffer *out, char code, const char *codes, const char *plain)
{
	const char *found = code ? strchr(codes, code) : NULL;

	if (found)
		buffer_char(out, plain[found - codes]);
	return found;
}

/* camlStdlib__List__fold_left_275, or from version 5.1 on camlStdlib__List.fold_left_380 */
bool demangle_ocaml(const char *symbol, struct buffer *out)
{
	const char *at = symbol + strlen("caml"), *first = at;

	while (is_upper(*at)) {
		const char *end = at;

		while (*end && *end != '.' && !starts_with(end, "__"))
			end++;
		if (!*end)
			break;
		add_between(out, at, end);
		buffer_char(out, '.');
		at = end + (*end == '.' ? 1 : 2);
	}
	const char *end = at + strlen(at), *number = strrchr(at, '_');
	bool has_number = number && number > at && number[1] &&
			  number + 1 + strspn(number + 1, DIGITS) == end;

	if (at == first || !(has_number || same_string(at, "entry")))
		return false;
	/* Anonymous functions have nothing else to tell them apart. */
	if (has_number && !(number == at + 3 && starts_with(at, "fun")))
		end = number;
	for (uint32_t byte; at < end; at++)
		if (*at == '$' && read_hex(at + 1, 2, &byte)) {
			buffer_u8(out, (uint8_t)byte);
			at += 2;
		} else {
			buffer_char(out, *at);
		}
	return true;
}

/* Z2T is (,) and Z2H is (#,#). Gives the last letter, or NULL. */
static const char *add_tuple(struct buffer *out, const char *digits)
{
	const unsigned long most_members = 64;
	char *end;
	unsigned long members = strtoul(digits, &end, 10);

	if (members > most_members || (*end != 'T' && *end != 'H'))
		return NULL;
	buffer_text(out, *end == 'T' ? "(" : "(#");
	buffer_fill(out, ',', members ? members - 1 : 0);
	buffer_text(out, *end == 'T' ? ")" : "#)");
	return end;
}

/* z3bbU is a Greek lambda. Gives the last letter, or NULL. */
static const char *add_code_point(struct buffer *out, const char *digits)
{
	size_t length = strspn(digits, DIGITS "abcdef");
	uint32_t code;

	if (length > 6 || digits[length] != 'U' || !read_hex(digits, length, &code))
		return NULL;
	add_utf8(out, code);
	return digits + length;
}

static bool add_z_decoded(struct buffer *out, const char *at, const char *end)
{
	for (; at < end; at++) {
		char escape = *at;

		if (escape != 'z' && escape != 'Z')
			buffer_char(out, escape);
		else if (isdigit((uint8_t)(*++at)))
			at = (escape == 'z' ? add_code_point : add_tuple)(out, at);
		else if (escape == 'z' ? !add_decoded(out, *at, "zabcdeghilmnpqrstuv",
						      "z&|^$=>#.<-!+'\\/*_%")
				       : !add_decoded(out, *at, "ZLRMNC", "Z()[]:"))
			return false;
		if (!at)
			return false;
	}
	return true;
}

/* Where the module starts, after the package if there is one; NULL if there is no module. */
static const char *haskell_module(const char *symbol)
{
	const char *end = strchr(symbol, '_');

	if (!end || !strchr(end + 1, '_'))
		return NULL;
	const char *next = strchr(end + 1, '_');
	bool has_package = !same_string(next, "_info") && !same_string(next, "_con_info");
	const char *module = has_package ? end + 1 : symbol;

	return is_upper(*module) || starts_with(module, "ZC") ? module : NULL;
}

bool is_surely_haskell(const char *symbol)
{
	const char *last = strrchr(symbol, '_');
	const char *module = last && same_string(last, "_info") ? haskell_module(symbol) : NULL;

	for (const char *at = module; at && *at; at++)
		if ((starts_with(at, "zi") && is_upper(at[2])) || starts_with(at, "_zd"))
			return true;
	return false;
}

/* base_GHCziShow_zdwitoszq_info */
bool demangle_haskell(const char *symbol, struct buffer *out)
{
	const char *module = haskell_module(symbol);
	const char *name = module ? strchr(module, '_') + 1 : NULL;
	const char *end = name ? strchr(name, '_') : NULL;

	if (!end || end == name || !(same_string(end, "_info") || same_string(end, "_con_info")) ||
	    !add_z_decoded(out, module, name - 1))
		return false;
	buffer_char(out, '.');
	return add_z_decoded(out, name, end);
}

/* __shop_MOD_check_out, and in a submodule __shop.impl_MOD_check_out */
bool demangle_gfortran(const char *symbol, struct buffer *out)
{
	const char *module = symbol + strlen("__"), *end = strstr(module, "_MOD_");

	if (!end || !islower((uint8_t)*module) || module + strspn(module, LOWER DIGITS "_.") <= end)
		return false;
	for (const char *at = module; at < end; at++)
		buffer_add(out, *at == '.' ? "::" : at, *at == '.' ? 2 : 1);
	const char *name = end + strlen("_MOD_");

	buffer_printf(out, "::%s", name);
	return *name && !is_upper(*name);
}

/* _QMshopFcheck_outPinner: a module, a submodule and a host may come before the procedure. */
bool demangle_flang(const char *symbol, struct buffer *out)
{
	for (const char *at = symbol + strlen("_Q"); *at && strchr("MSFP", *at);) {
		const char *end = at + 1 + strspn(at + 1, LOWER DIGITS "_");

		add_between(out, at + 1, end);
		if (*at == 'P')
			return end > at + 1 && !*end;
		/* The main program is a host without a name. */
		buffer_text(out, end > at + 1 ? "::" : "");
		at = end;
	}
	return false;
}

/* A name of Pascal ends at the types of its parameters. An operator's starts with a dollar. */
static void add_pascal_name(struct buffer *out, const char *at, const char *end)
{
	const char *types = at < end ? memchr(at + 1, '$', (size_t)(end - at - 1)) : NULL;

	if (at == end)
		return;
	buffer_char(out, '.');
	add_between(out, at + (*at == '$'), types ?: end);
}

/* UNIT$_$CLASS_$_OUTER$TYPES_$$_NAME$TYPES, where a program's unit starts with P$ */
bool demangle_pascal(const char *symbol, struct buffer *out)
{
	const char *at = symbol + (starts_with(symbol, "P$") ? 2 : 0);
	const char *last = strstr(at, "_$$_"), *scope = strchr(at, '$');

	if (!last || last == at || !last[4] || (scope < last && !starts_with(scope, "$_$")))
		return false;
	add_between(out, at, MIN(scope, last));
	for (at = scope + strlen("$_$"); at < last;) {
		const char *end = memmem(at, (size_t)(last - at), "_$_", 3) ?: last;

		add_pascal_name(out, at, end);
		at = end + strlen("_$_");
	}
	add_pascal_name(out, last + 4, last + strlen(last));
	return true;
}

/* _i_Class_Category_add_with_ for an instance's method, and _c_ for that of a class */
bool demangle_objc(const char *symbol, struct buffer *out)
{
	const char *class = symbol + strlen("_i_"), *end = strchr(class, '_');
	const char *gap = end ? strstr(class, "__") : NULL;

	if (!is_upper(*class) || !end)
		return false;
	/* Without a category there are two underscores, and the class may have some itself. */
	if (gap && gap[2] && (gap == end || !is_upper(end[1])))
		end = gap;
	const char *category = end + 1, *selector = strchr(category, '_');

	if (!selector || !*++selector || (*category != '_' && !is_upper(*category)))
		return false;
	buffer_text(out, symbol[1] == 'i' ? "-[" : "+[");
	add_between(out, class, end);
	if (*category != '_')
		buffer_printf(out, "(%.*s)", (int)(selector - 1 - category), category);
	buffer_char(out, ' ');
	/* Colons became underscores. A selector that has any ends with one, and starts with none.
	 */
	bool has_colons = selector[strlen(selector) - 1] == '_';
	const char *first_word = selector + strspn(selector, "_");

	for (const char *at = selector; *at; at++)
		buffer_char(out, (char)(has_colons && at > first_word && *at == '_' ? ':' : *at));
	buffer_char(out, ']');
	return true;
}

/* net_1url.URL.String */
bool demangle_gccgo(const char *symbol, struct buffer *out)
{
	for (const char *at = symbol; *at; at++) {
		size_t digits = at[1] == 'x' ? 2 : at[1] == 'u' ? 4 : at[1] == 'U' ? 8 : 0;
		uint32_t code;

		if (*at != '_') {
			buffer_char(out, *at);
		} else if (digits && read_hex(at + 2, digits, &code)) {
			add_utf8(out, code);
			at += 1 + digits;
		} else if (!add_decoded(out, *++at, "_0123456789abc", "_./*,{}[]()\" ;")) {
			return false;
		}
	}
	return true;
}

/* check_out__pureZshop_12. An operator is spelled in words, which cannot be told from a name. */
bool demangle_nim(const char *symbol, struct buffer *out)
{
	const char *gap = strstr(symbol, "__"), *end = strrchr(symbol, '_');

	if (!gap)
		return false;
	const char *module = gap + strspn(gap, "_");

	if (module >= end)
		return false;
	/* The letters are a path's: Z for a slash, O for a dot, and a number for any other. */
	const char *slash = memrchr(module, 'Z', (size_t)(end - module));

	for (const char *at = slash ? slash + 1 : module; at < end; at++) {
		int code = isdigit((uint8_t)at[0]) && isdigit((uint8_t)at[1])
				   ? (at[0] - '0') * 10 + at[1] - '0'
				   : 0;

		buffer_char(out, (char)(code > ' ' ? code : *at == 'O' ? '.' : *at));
		at += code > ' ';
	}
	buffer_char(out, '.');
	add_between(out, symbol, gap);
	return true;
}

/* CHECK__OUT is the entry of the program CHECK-OUT, and CHECK__OUT_ its body. */
bool demangle_cobol(const char *symbol, struct buffer *out)
{
	for (const char *at = symbol; *at && !same_string(at, "_"); at++) {
		bool is_hyphen = starts_with(at, "__");

		buffer_char(out, (char)(is_hyphen ? '-' : *at));
		at += is_hyphen;
	}
	return true;
}
