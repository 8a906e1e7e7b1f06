/* C++, Rust, D and Ada, through the demanglers of libiberty and LLVM. */
#include "symbol/demangle_languages.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/numbers.h"
#include "base/scoped.h"
#include "base/text.h"
#include "symbol/demangle_bounds.h"

#define DIGITS "0123456789"

enum {
	/* The work between two bytes of text can grow with the name, so a long one is timed. */
	LONGEST_SHORT = 512
};

static bool print_all(const char *text)
{
	if (text)
		bounded_print(text, strlen(text), NULL);
	return text;
}

/*
 * Only a template parameter or the search for a pack can stand for nothing. Without them every
 * substitution prints something, and a long text starts the clock by itself.
 */
static bool may_work_silently(const char *name)
{
	const char *at = name;

	for (; *at; at++)
		if ((at[0] == 'T' && at[1 + strspn(at + 1, DIGITS)] == '_') ||
		    (at[0] == 'D' && at[1] == 'p') ||
		    (at[0] == 's' && (at[1] == 'p' || at[1] == 'Z' || at[1] == 'P')))
			return true;
	return (size_t)(at - name) > LONGEST_SHORT;
}

static bool libiberty_cxx(const char *name)
{
	if (may_work_silently(name))
		bounded_start_clock();
	return cplus_demangle_v3_callback(name, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, bounded_print,
					  NULL);
}

struct string_view {
	size_t size;
	const char *text;
};

#ifdef LLVM_CXX
char *llvm_demangle_cxx(struct string_view name, bool with_parameters) __asm__(LLVM_CXX);
char *llvm_demangle_rust(struct string_view name) __asm__(LLVM_RUST);
#endif

static bool llvm(const char *name)
{
#ifdef LLVM_CXX
	struct string_view view = { strlen(name), name };

	/* It may take 700 bytes of stack for each letter. */
	if (view.size > 8 * KIB)
		return false;
	bounded_start_clock();
	return print_all(name[1] == 'R' ? llvm_demangle_rust(view)
					: llvm_demangle_cxx(view, false));
#else
	(void)name;
	return false;
#endif
}

/* libiberty comes first: it spells names as GCC's debug information and GNU's tools do. */
bool demangle_cxx(const char *symbol, struct buffer *out)
{
	enum demangling result = demangle_bounded(libiberty_cxx, symbol, out);

	if (result == NOT_UNDERSTOOD)
		result = demangle_bounded(llvm, symbol, out);
	return result == DEMANGLED;
}

static bool libiberty_rust(const char *name)
{
	/* FG and DG bind a number of lifetimes, which it counts even where it prints nothing. */
	if (starts_with(name, "_R") &&
	    (strstr(name, "FG") || strstr(name, "DG") || strlen(name) > LONGEST_SHORT))
		bounded_start_clock();
	return rust_demangle_callback(name, 0, bounded_print, NULL);
}

bool demangle_rust(const char *symbol, struct buffer *out)
{
	size_t start = out->size;
	enum demangling result = demangle_bounded(libiberty_rust, symbol, out);

	if (!starts_with(symbol, "_R") || result == GIVEN_UP)
		return result == DEMANGLED;
	/* libiberty prints a constant in hex if it has over 64 bits, and then drops a digit. */
	if (result == DEMANGLED && (out->failed || !strstr(buffer_string(out) + start, "0x")))
		return true;
	out->size = start;
	return demangle_bounded(llvm, symbol, out) == DEMANGLED;
}

/* Passes over text in parentheses, in which a template's arguments may be strings. */
static const char *after_parentheses(const char *at)
{
	char quote = 0;

	for (size_t depth = 0; *at; at++)
		if (quote && *at == '\\' && at[1])
			at++;
		else if (quote ? *at == quote : *at == '"' || *at == '\'')
			quote = (char)(quote ? 0 : *at);
		else if (!quote && (*at == '(' ? !++depth : *at == ')' && !--depth))
			return at + 1;
	return at;
}

/* It prints the parameters of each function in the path, as in Cart.total(int) const.inner(). */
static bool libiberty_d(const char *name)
{
	bounded_start_clock();
	const char *at = dlang_demangle(name, 0);

	while (at && *at) {
		const char *end = at + strcspn(at, "(");
		bool has_arguments = *end && end > at && end[-1] == '!';
		const char *after = after_parentheses(end);

		bounded_print(at, (size_t)((has_arguments ? after : end) - at), NULL);
		at = has_arguments ? after : after + strcspn(after, ".");
	}
	return at;
}

bool demangle_d(const char *symbol, struct buffer *out)
{
	/* GDC writes a thunk as _DTi16_D4shop..., and LDC as _DThn16_4shop... */
	const char *target = starts_with(symbol, "_DT") ? strchr(symbol + 1, '_') : NULL;
	scoped_buffer whole = { 0 };

	if (target) {
		buffer_text(out, "non-virtual thunk to ");
		buffer_printf(&whole, "_D%s", target + 1 + (target[1] == 'D'));
	} else {
		buffer_text(&whole, symbol);
	}
	enum demangling result = demangle_bounded(libiberty_d, buffer_string(&whole), out);

	/* libiberty reads a parameter that is `return scope` only in the order `scope return`. */
	if (result == NOT_UNDERSTOOD && !whole.failed && strstr(symbol, "NkM")) {
		for (char *at = (char *)whole.bytes; (at = strstr(at, "NkM")); at += 3)
			buffer_patch(&whole, (size_t)(at - (char *)whole.bytes), "MNk", 3);
		result = demangle_bounded(libiberty_d, buffer_string(&whole), out);
	}
	out->failed |= whole.failed;
	return result == DEMANGLED;
}

static bool libiberty_ada(const char *name)
{
	const char *text = ada_demangle(name, 0);

	return *text != '<' && print_all(text);
}

bool demangle_ada(const char *symbol, struct buffer *out)
{
	scoped_buffer simple = { 0 };
	size_t attributes = 0;

	for (const char *at = symbol; *at; at++) {
		/* libiberty does not know the blocks without a name, as in shop__B_1__inner. */
		while (starts_with(at, "__B_") &&
		       starts_with(at + 4 + strspn(at + 4, DIGITS), "__"))
			at += 4 + strspn(at + 4, DIGITS);
		attributes += *at == 'S' || *at == 'D';
		buffer_char(&simple, *at);
	}
	symbol = buffer_string(&simple);
	out->failed |= simple.failed;
	/* It has room to spell out one attribute, and would write a second past its memory. */
	if (attributes <= 1 && demangle_bounded(libiberty_ada, symbol, out) == DEMANGLED)
		return true;
	/* What the compiler adds has letters of its own, as in shop__cartIP, which stay. */
	for (const char *at = symbol; *at; at++) {
		bool is_dot = starts_with(at, "__");

		buffer_char(out, (char)(is_dot ? '.' : *at));
		at += is_dot;
	}
	return true;
}
