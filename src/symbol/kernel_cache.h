/*
 * The running kernel's own functions, kept until the next boot. Without that, the kernel spends a
 * tenth of a second on listing them for each recording. A failure only leaves the cache out.
 */
#pragma once

#include "symbol/kernel.h"

/* Sets `awaits_cache` if they are there, so that loading can wait until a name is needed. */
void kernel_cache_look(struct kernel_symbols *symbols);
/* Does nothing unless /proc/kallsyms has shown this user where the kernel starts. */
void kernel_cache_load(struct kernel_symbols *symbols);
/* Reads the rest of them first, unless the cache has them. */
void kernel_cache_store(struct kernel_symbols *symbols);
