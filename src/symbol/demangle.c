/* Symbol names as people read them, through libiberty. */
#include "symbol/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/numbers.h"
#include "base/scoped.h"
#include "base/setback.h"
#include "base/text.h"
#include "symbol/demangle_cost.h"

/* The demanglers take stack in proportion to the input, and their output can be exponential. */
#define LONGEST_MANGLED (16 * KIB)
#define LONGEST_DEMANGLED (256 * KIB)
#define CXX_OPTIONS (DMGL_ANSI | DMGL_NO_RECURSE_LIMIT)

struct sink {
	struct buffer *out;
	size_t start;
	jmp_buf too_long;
};

static void add_piece(const char *piece, size_t size, void *context)
{
	struct sink *sink = context;

	/* They allocate nothing while they print, so nothing leaks. */
	if (sink->out->size - sink->start > LONGEST_DEMANGLED)
		longjmp(sink->too_long, 1);
	buffer_add(sink->out, piece, size);
}

static bool try_with(int (*demangler)(const char *, int, demangle_callbackref, void *),
		     const char *name, int options, struct buffer *out)
{
	struct sink sink = { .out = out, .start = out->size };

	if (!setjmp(sink.too_long) && demangler(name, options, add_piece, &sink))
		return true;
	out->size = sink.start;
	return false;
}

/*
 * In Rust's names, FG or DG and a number in base 62 bind that many lifetimes, which libiberty
 * counts through even where it prints nothing. The same letters may be part of an identifier: then
 * the name is still sound without the G.
 */
static bool binds_too_many_lifetimes(const char *name)
{
	scoped_memory char *probe = NULL;
	scoped_buffer unused = { 0 };

	for (const char *at = name; starts_with(name, "_R") && (at = strchr(at + 1, 'G'));) {
		if (!strchr("FD", at[-1]) || strnlen(at, 4) < 4 || memchr(at, '_', 4))
			continue;
		probe = probe ?: setback_if_null(strdup(name));
		if (!probe)
			return true;
		probe[at - name] = 'H';
	}
	return probe && !try_with(rust_demangle_callback, probe, 0, &unused);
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
	return length;
}

bool is_mangled(const char *symbol)
{
	return symbol && (starts_with(symbol, "_Z") || starts_with(symbol, "_R"));
}

void demangle(const char *symbol, struct buffer *out)
{
	size_t length = stem_length(symbol);

	if (length <= LONGEST_MANGLED && is_mangled(symbol)) {
		scoped_memory char *name = setback_if_null(strndup(symbol, length));

		out->failed |= !name;
		/* Rust first, as its older names are also valid C++. */
		if (name && !binds_too_many_lifetimes(name) &&
		    (try_with(rust_demangle_callback, name, 0, out) ||
		     (!demangling_is_too_costly(name, CXX_OPTIONS) &&
		      try_with(cplus_demangle_v3_callback, name, CXX_OPTIONS, out))))
			return;
	}
	buffer_add(out, symbol, length ?: strlen(symbol));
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
	return try_with(rust_demangle_callback, symbol, 0, out);
}

void demangle_text(const char *name, struct buffer *out)
{
	if (is_mangled(name) || strstr(name, "@@") || strstr(name, "@GLIBC"))
		demangle(name, out);
	else if (!finish_rust(name, out))
		buffer_text(out, name);
}
