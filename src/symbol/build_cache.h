/*
 * Copies of the binaries that were recorded, by build id, so that their lines and inlined functions
 * outlive a rebuild. Whoever opens one checks its build id.
 */
#pragma once

#include "elf/image.h"

enum cached_kind {
	CACHED_BINARY,
	CACHED_DEBUG_FILE,
};

/* A descriptor, or -1. It counts as a use, which puts off eviction. */
int build_cache_open(const struct build_id *id, enum cached_kind kind);
/* Slow, as it may copy the file and evict others. A failure only leaves it out. */
void build_cache_add(const struct elf_image *elf, enum cached_kind kind);
