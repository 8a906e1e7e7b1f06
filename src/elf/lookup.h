/* Finds a function of an image by its name. */
#pragma once

#include "base/error.h"
#include "elf/image.h"

struct elf_function {
	uint64_t file_offset;
	uint64_t size; /* 0 if its table does not say */
};

/*
 * `name` may have a version, as in memcpy@GLIBC_2.2.5; without one it means the default version.
 * An indirect function is refused, as its symbol is not where calls go.
 */
struct tacho_error *elf_lookup_function(const struct elf_image *elf, const char *name,
					struct elf_function *out);
