/* The debug sections of an image, which may be compressed. */
#pragma once

#include "elf/image.h"

/* The uncompressed contents of the section, for the caller to free; NULL if it is absent. */
void *debug_section_load(const struct elf_image *elf, const char *name, size_t *size);
/* The image with a symbol table that is packed into .gnu_debugdata; NULL if there is none. */
struct elf_image *debug_section_unpack_symbols(const struct elf_image *elf);
