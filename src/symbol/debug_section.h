/* The debug sections of an image, which may be compressed. */
#pragma once

#include "elf/image.h"

/* The uncompressed contents of the section, for the caller to free; NULL if it is absent. */
void *debug_section_load(const struct elf_image *elf, const char *name, size_t *size);
