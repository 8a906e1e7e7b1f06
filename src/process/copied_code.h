/*
 * Finds out whether executable memory that is no ELF file's holds ordinary compiled code all the
 * same: a file's that was moved there, as onto huge pages, or an image that a program has unpacked
 * or loaded by itself.
 */
#pragma once

#include "elf/image.h"
#include "process/identity.h"
#include "system/maps.h"

struct copied_stretch {
	uint64_t start, end; /* runtime addresses */
	uint64_t file_offset;
};

/* A zeroed one is empty. */
struct copied_code {
	struct elf_image *elf;
	struct identity identity;
	struct buffer path;			/* of the identity */
	ARRAY(struct copied_stretch) stretches; /* ascending */
	bool is_unpacked;			/* so there is no file of it */
	bool is_under_way;			/* it seems that more is being copied */
	bool is_writable;			/* so anything may yet come */
};

void copied_code_deinit(struct copied_code *code);
/*
 * For the range of `mmap`, as it is now. `maps` are its process's. Moved code is taken only as far
 * as its bytes are the file's. False when out of memory.
 */
bool copied_code_find(const struct tacho_mmap *mmap, const struct maps *maps,
		      struct copied_code *out);
