/*
 * The running kernel's own functions, kept until the next boot. Without that, the kernel spends a
 * tenth of a second on listing them for each recording. A failure only leaves the cache out.
 */
#pragma once

#include "symbol/kernel.h"

/* Does nothing unless /proc/kallsyms has shown this user where the kernel starts. */
void kernel_cache_load(struct kernel_symbols *symbols);
/* Reads the rest of them first, unless they came from the cache. */
void kernel_cache_store(struct kernel_symbols *symbols);
