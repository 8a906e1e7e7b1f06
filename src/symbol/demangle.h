/* Symbol names as people read them. */
#pragma once

#include "base/buffer.h"

/*
 * Appends the name of a symbol without parameters, symbol version or hash. A name that cannot be
 * demangled stays as it is. Of twins (see elf/twins.h) it gives the first few, and a count.
 */
void demangle(const char *symbol, struct buffer *out);
/*
 * Likewise, and if the symbol is that of twins with different names, appends each of those names to
 * `twins`, with its terminator.
 */
void demangle_with_twins(const char *symbol, struct buffer *out, struct buffer *twins);
/*
 * For a name from a text profile, which may be mangled, plain, or one of Rust's that went through a
 * C++ demangler and so still has its escapes and its hash.
 */
void demangle_text(const char *name, struct buffer *out);
