/*
 * A demangler for each language. It gets a symbol without mark, version or clone suffix, and
 * appends the name without parameters. If it gives false, whatever it has appended is dropped.
 */
#pragma once

#include "base/buffer.h"

typedef bool demangler(const char *symbol, struct buffer *out);

/* Through libiberty and LLVM. */
demangler demangle_ada, demangle_cxx, demangle_d, demangle_rust;
/* These manglings only replace characters, and no library of Debian's reads them. */
demangler demangle_cobol, demangle_flang, demangle_gccgo, demangle_gfortran, demangle_haskell,
	demangle_nim, demangle_objc, demangle_ocaml, demangle_pascal;

/* Whether it has escapes that only GHC would write. */
bool is_surely_haskell(const char *symbol);
