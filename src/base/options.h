/* Option structs that start with their own size, so that they can grow. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Copies a caller's struct of any age into ours, of `known` bytes. NULL gives all zeros. */
struct tacho_error *options_import(void *ours, size_t known, const void *theirs, const char *name);
/* The same where the size is not in the first 8 bytes. */
struct tacho_error *options_import_sized(void *ours, size_t known, const void *theirs, size_t given,
					 const char *name);
/* Refuses flags other than `known`. */
struct tacho_error *options_check_flags(uint64_t flags, uint64_t known, const char *name);
