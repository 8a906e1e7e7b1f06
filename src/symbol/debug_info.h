/* What a binary's DWARF says of an address: the inlined calls there, and their lines. */
#pragma once

#include "symbol/binary.h"

struct source_place {
	const char *function; /* mangled; NULL for the function that the symbol names */
	const char *file;     /* NULL if unknown. Both live as long as the debug information. */
	uint32_t line;
};

struct source_places {
	struct source_place *items;
	size_t count, capacity;
	bool has_first_bare_name; /* the binary's first that lacks its namespace and class */
};

/* All of it must outlive the debug information. */
struct debug_sources {
	const struct elf_image *elf;	    /* with the DWARF */
	const struct elf_image *supplement; /* from dwz; may be NULL */
	struct binary *binary;
	const char *root, *binary_path; /* as in struct split_files */
};

struct debug_info;

/* Reads next to nothing. NULL if there is no DWARF, or no memory. */
struct debug_info *debug_info_open(const struct debug_sources *sources);
void debug_info_close(struct debug_info *info);
/*
 * Replaces `out` by the inlined functions, innermost first, and last the function that holds them;
 * by nothing if the address is not described. Line tables are read only if `wants_lines`.
 */
struct tacho_error *debug_info_find(struct debug_info *info, uint64_t elf_address, bool wants_lines,
				    struct source_places *out);
bool debug_info_has_refused_section(const struct debug_info *info);
/* Whether an address so far was in a unit whose .dwo file is missing. */
bool debug_info_lacks_split_units(const struct debug_info *info);
