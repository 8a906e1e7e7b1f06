/*
 * Some languages mangle their names into what could be C, such as shop__check_out. Such a name gets
 * a mark before it, which says how to demangle it, if other symbols show its compiler at work.
 */
#pragma once

#include "base/map.h"
#include "elf/symtab.h"

#define ADA_MARK "(Ada)"
#define COBOL_MARK "(COBOL)"
#define GCCGO_MARK "(gccgo)"
#define HASKELL_MARK "(Haskell)"
#define NIM_MARK "(Nim)"

enum language {
	LANGUAGE_ADA,
	LANGUAGE_COBOL,
	LANGUAGE_GCCGO,
	LANGUAGE_HASKELL,
	LANGUAGE_NIM,
	LANGUAGE_COUNT
};

/* Of one image. A zeroed one has none. */
struct languages {
	unsigned found;	  /* a bit for each */
	struct map names; /* the hashes of all symbols, if a language was found */
};

/* Whether it starts as the names of C++, Rust, D or Fortran's modules do. Accepts NULL. */
bool is_mangled(const char *symbol);

/* False when out of memory. */
bool languages_find(struct languages *out, const struct elf_symtab *dynamic,
		    const struct elf_symtab *full);
void languages_deinit(struct languages *languages);

static inline bool languages_have(const struct languages *languages, enum language language)
{
	return languages->found >> language & 1;
}

/* "" if the name is not one of theirs. */
const char *languages_mark(const struct languages *languages, const char *name);
/* False for most names of functions that are inlined in C or C++, without a look at the image. */
bool languages_may_mark(const char *name);
