/* Separate debug files. */
#pragma once

#include "elf/image.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

/*
 * Looks by build id and by .gnu_debuglink, under `root` and then on this machine, and takes only a
 * file whose build id or checksum matches. `path` is the image's own, as seen under `root`.
 */
struct elf_image *debug_file_find(const struct elf_image *elf, const char *root, const char *path);

static inline bool debug_file_has_dwarf(const struct elf_image *elf)
{
	return elf && (elf_section(elf, ".debug_info") || elf_section(elf, ".zdebug_info"));
}

static inline bool debug_file_has_frames(const struct elf_image *elf)
{
	return elf && (elf_section(elf, ".debug_frame") || elf_section(elf, ".zdebug_frame"));
}
