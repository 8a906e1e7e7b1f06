/*
 * Twins are different functions that a compiler or a linker folded into one, because their code is
 * the same. Their symbols share an address, as the aliases of one function do.
 */
#pragma once

#include "base/buffer.h"
#include "elf/symbols.h"

/* Between the names of twins, as they are stored and as they are shown. */
#define TWIN_SEPARATOR " or "

/*
 * Whether a symbol's name is that of twins. Debug information then describes only one of them,
 * which may be the one that never ran.
 */
bool names_twins(const char *name);
/* Whether the image was made by a tool that can fold exported functions, which GNU ld cannot. */
bool elf_may_fold_exports(const struct elf_image *elf);
/*
 * `group` has the symbols of one address, the preferred one first. If there are twins among them,
 * appends a name for each and gives true.
 */
bool twins_join(const struct elf_symbol *group, size_t count, bool may_fold_exports,
		struct buffer *out);
