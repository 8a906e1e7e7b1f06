/* The symbols that simpleperf stores in a feature section, for the functions that were hit. */
#pragma once

#include "recording/file.h"

struct stored_symbols {
	const char *path;
	uint64_t kind;
	uint64_t lowest_address;      /* of its code, as its symbols count */
	uint64_t lowest_offset;	      /* of the same in the file; UINT64_MAX if unknown */
	ARRAY(struct extent) symbols; /* ascending */
};

/* A zeroed one is empty. */
struct simpleperf_symbols {
	ARRAY(struct stored_symbols) files;
	struct string_pool strings;
};

/* Leaves `out` empty for another recorder's file. Of a damaged section it takes what is whole. */
struct tacho_error *simpleperf_symbols_load(const struct recording_file *file,
					    struct simpleperf_symbols *out);
void simpleperf_symbols_deinit(struct simpleperf_symbols *symbols);
/* NULL if there are none for the path. */
const struct stored_symbols *simpleperf_symbols_of(const struct simpleperf_symbols *symbols,
						   const char *path);

/* One place in a mapping, counted in the three ways that symbols may be. */
struct mapped_place {
	uint64_t address, file_offset, offset_in_mapping;
};

/* The extent counts as place.file_offset does. False if no symbol is there. */
bool stored_symbols_find(const struct stored_symbols *file, struct mapped_place place,
			 struct extent *out);
