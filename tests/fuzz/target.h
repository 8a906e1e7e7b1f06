/* A target gives any bytes to one of the project's parsers, and aborts if that misbehaves. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "base/error.h"

typedef void fuzz_target(struct cursor input);

fuzz_target fuzz_broker, fuzz_cfi, fuzz_demangle, fuzz_elf, fuzz_events, fuzz_jit, fuzz_metric,
	fuzz_names, fuzz_recording, fuzz_text;

/* Makes the scratch directory too. Ends the program if there is no such target. */
fuzz_target *target_prepare(const char *name);
void target_run(fuzz_target *target, const void *bytes, size_t size);

#define require(condition)                                                                      \
	do {                                                                                    \
		if (!(condition)) {                                                             \
			fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                                \
		}                                                                               \
	} while (0)

/* Consumes the error. Any input may be refused, but none is so large as to run out of memory. */
bool succeeds(struct tacho_error *error);
/* The input as a string, for the caller to free. */
char *text_of(struct cursor input);
