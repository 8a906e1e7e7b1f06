/* Finds the binaries that recordings name, and their debug information: each once for them all. */
#pragma once

#include "base/notice.h"
#include "symbol/binary.h"

/* Zero selects the default. */
struct finder_options {
	const char *symfs, *kallsyms;
	/* While debuginfod sends a file. `size` is 0 if it is not known. May be NULL. */
	void (*on_download)(const char *name, uint64_t done, uint64_t size);
};

struct finder;
/* A binary that a recording maps, whether or not this machine has it. It is the finder's. */
struct known_file;

/* `notices` and the strings of the options must outlive the finder. */
struct tacho_error *finder_new(const struct finder_options *options, const struct notices *notices,
			       struct finder **out);
void finder_free(struct finder *finder);

/* Its size is 0 if the recording gives none. */
const struct build_id *known_file_build_id(const struct known_file *file);
/* Opens it on first use. Its code.elf is NULL if no file with its build id is to be found. */
struct tacho_error *known_file_open(struct known_file *file, struct binary **out);

struct source_place {
	const char *function; /* mangled; NULL for the function that the symbol names */
	const char *file;     /* NULL if unknown. Both live as long as the finder. */
	uint32_t line;
};

/*
 * What the debug information has for an offset: the inlined functions, innermost first, and last
 * the function that holds them. None if it has nothing. Valid until the next call.
 */
struct tacho_error *known_file_find_source(struct known_file *file, uint64_t file_offset,
					   const struct source_place **places, size_t *count);
