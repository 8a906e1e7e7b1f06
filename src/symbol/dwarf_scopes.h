/* The functions, inlined calls, namespaces and classes of one unit, indexed in one pass. */
#pragma once

#include "base/map.h"
#include "symbol/dwarf_ranges.h"

#define NO_SCOPE UINT32_MAX

struct dwarf_scope {
	const uint8_t *die;
	uint32_t parent, after; /* indexes; the second is past all that it holds */
	uint32_t first_range, range_count;
	uint16_t tag;
	bool has_ranges;  /* those of inlined calls are read on first need */
	const char *name; /* the caller's, to remember it */
};

struct dwarf_scopes {
	struct dwarf_entry root;
	ARRAY(struct dwarf_scope) all; /* in the order of the unit */
	struct dwarf_ranges functions; /* sorted; owned by indexes */
	struct dwarf_ranges calls;
	struct map instances; /* from the address of an abstract DIE to that of its code */
	bool has_instances;
};

/* Made on first use, and freed with the unit. NULL when out of memory. */
struct dwarf_scopes *dwarf_scopes_of(struct dwarf_unit *unit);
void dwarf_scopes_free(struct dwarf_scopes *scopes);
struct dwarf_entry dwarf_scopes_entry(const struct dwarf_scopes *scopes, uint32_t index);

/* The innermost function or inlined call at the address, or NO_SCOPE. False when out of memory. */
bool dwarf_scopes_find(struct dwarf_scopes *scopes, uint64_t elf_address, uint32_t *index);
/* The scope around a function, namespace or class; NO_SCOPE if there is none. */
uint32_t dwarf_scopes_parent(const struct dwarf_scopes *scopes, const struct dwarf_entry *entry);
/* The ELF address of a copy of an inlined function that stands by itself; 0 if there is none. */
uint64_t dwarf_scopes_find_instance(struct dwarf_scopes *scopes, const struct dwarf_entry *origin);
