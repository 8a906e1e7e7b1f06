/* Symbol names as people read them. */
#pragma once

#include "base/buffer.h"

/*
 * Appends the name of a C, C++ or Rust symbol without parameters, symbol version or hash. A name
 * that cannot be demangled stays as it is.
 */
void demangle(const char *symbol, struct buffer *out);
