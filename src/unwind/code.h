/* Executable code, as the walker sees it: where it is mapped and how its frames are laid out. */
#pragma once

#include "base/array.h"
#include "elf/go_table.h"
#include "unwind/cfi_table.h"

/* One binary, shared by all who map it. Nothing changes once a region points to it. */
struct code {
	uint32_t id;	       /* unique, and not 0: rules are cached under it */
	bool is_generated;     /* at run time, so it has frame pointers at best */
	struct elf_image *elf; /* NULL if generated or unreadable */
	struct cfi_table eh_frame, debug_frame;
	struct go_table go;
};

struct code_region {
	uint64_t start, end;  /* runtime addresses */
	uint64_t file_offset; /* of the start */
	const struct code *code;
};

/* The code of one process at one time: ascending, without overlap. */
struct code_map {
	const struct code_region *regions;
	size_t count;
	/* For an address in none of them. May be NULL. */
	const struct code_region *(*discover)(void *context, uint64_t address);
	void *context;
};

static inline const struct code_region *code_map_find(const struct code_map *map, uint64_t address)
{
	size_t below = count_up_to(map->regions, map->count, start, address);

	if (below && address < map->regions[below - 1].end)
		return &map->regions[below - 1];
	return map->discover ? map->discover(map->context, address) : NULL;
}

static inline uint64_t region_file_offset(const struct code_region *region, uint64_t address)
{
	return address - region->start + region->file_offset;
}

static inline bool code_find_entry(const struct code *code, uint64_t elf_address,
				   struct cfi_entry *out)
{
	return cfi_table_find(&code->eh_frame, elf_address, out) ||
	       cfi_table_find(&code->debug_frame, elf_address, out);
}
