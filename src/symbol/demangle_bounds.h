/*
 * Runs a library's demangler within bounds on memory and CPU time. A short name can make any of
 * them work for days without printing, and none can be told to stop, so it is left by a jump. All
 * that it allocates comes from here, and it takes no locks, so nothing is lost.
 */
#pragma once

#include "base/buffer.h"

enum demangling {
	DEMANGLED,
	NOT_UNDERSTOOD,
	GIVEN_UP
};

/* Gives what it has passed to bounded_print(), or false. It may call only the functions below. */
typedef bool bounded_demangler(const char *name);

/* Appends to `out` only if it gives DEMANGLED. */
enum demangling demangle_bounded(bounded_demangler *demangler, const char *name,
				 struct buffer *out);

/* The clock takes system calls, so it starts with this call, or when the text has grown long. */
void bounded_start_clock(void);
/* The last argument is libiberty's, and unused. */
void bounded_print(const char *piece, size_t size, void *unused);

/* The build puts these in place of the C library's. They never give NULL. */
void *bounded_malloc(size_t size);
void *bounded_calloc(size_t count, size_t size);
void *bounded_realloc(void *memory, size_t size);
void bounded_free(void *memory);
