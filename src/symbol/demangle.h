/* Symbol names as people read them. */
#pragma once

#include "base/buffer.h"

/* Whether it starts as the names of C++ and Rust do. Accepts NULL. */
bool is_mangled(const char *symbol);
/*
 * Appends the name of a C, C++ or Rust symbol without parameters, symbol version or hash. A name
 * that cannot be demangled stays as it is.
 */
void demangle(const char *symbol, struct buffer *out);
/*
 * Likewise for a name from a text profile, which may be mangled, plain, or one of Rust's that went
 * through a C++ demangler and so still has its escapes and its hash.
 */
void demangle_text(const char *name, struct buffer *out);
