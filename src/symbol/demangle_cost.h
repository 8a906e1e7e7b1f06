/* Finds C++ names on which libiberty would work for ever without printing anything. */
#pragma once

#include <stdbool.h>

/* `options` are the demangler's. */
bool demangling_is_too_costly(const char *name, int options);
