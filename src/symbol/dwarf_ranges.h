/* The addresses that a DIE covers. */
#pragma once

#include "symbol/dwarf_file.h"

struct dwarf_range {
	uint64_t start, end; /* ELF addresses */
	uint64_t owner;	     /* the caller's number for what covers them */
};

struct dwarf_ranges {
	struct dwarf_range *items;
	size_t count, capacity;
};

/* These leave out code that the linker discarded, and give false when out of memory. */
bool dwarf_ranges_add(struct dwarf_ranges *ranges, struct dwarf_range range);
bool dwarf_ranges_add_entry(struct dwarf_ranges *ranges, struct dwarf_entry *entry, uint64_t owner);

void dwarf_ranges_sort(struct dwarf_ranges *ranges);
/* In sorted ranges. NULL if none holds the address. */
const struct dwarf_range *dwarf_ranges_find(const struct dwarf_ranges *ranges, uint64_t address);
