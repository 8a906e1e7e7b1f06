/* Finds the binaries that recordings name, and their debug information: each once for them all. */
#pragma once

#include "base/notice.h"
#include "symbol/debug_info.h"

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
const struct finder_options *finder_options(const struct finder *finder);
size_t finder_file_count(const struct finder *finder);

/*
 * Opens nothing. Without a build id, a file is taken only if it has the recorded inode and has not
 * changed since `mapped_by`, on CLOCK_REALTIME; give 0 for another machine's. NULL when out of
 * memory.
 */
struct known_file *finder_add(struct finder *finder, const struct identity *identity,
			      uint64_t mapped_by);
/* Says that `what` is lacking because the file was not found: once, and for the first few files. */
void known_file_mention_missing(struct known_file *file, const char *what);

/* As recorded. */
const char *known_file_path(const struct known_file *file);
/* Its size is 0 if the recording gives none. */
const struct build_id *known_file_build_id(const struct known_file *file);
/*
 * Opens it on first use. Its code.elf is NULL if no file with its build id is to be found. It has
 * no CFI before binary_load_frames().
 */
struct tacho_error *known_file_open(struct known_file *file, struct binary **out);
/* When it was written; false if it is not at hand. */
bool known_file_build_time(struct known_file *file, struct timespec *out);
/* As known_file_open() with its CFI. It downloads only for that, as it may never be hit. */
struct tacho_error *known_file_open_to_unwind(struct known_file *file, struct binary **out);

/*
 * What the debug information has for an offset: the inlined functions, innermost first, and last
 * the function that holds them. None if it has nothing. Valid until the next call.
 */
struct tacho_error *known_file_find_source(struct known_file *file, uint64_t file_offset,
					   const struct source_place **places, size_t *count);
/* The same by ELF address, for which a debug file without its binary will do. */
struct tacho_error *known_file_find_places(struct known_file *file, uint64_t elf_address,
					   bool wants_lines, const struct source_places **out);

/* The files that known_file_find_places() has taken its answers from. Either may be NULL. */
struct debug_images {
	const struct elf_image *main, *supplement;
};

struct debug_images known_file_debug_images(const struct known_file *file);

enum debug_state {
	DEBUG_PRESENT,
	DEBUG_INCOMPLETE,  /* a .dwo file, or the file that dwz shares, is missing */
	DEBUG_NO_INFO,	   /* it has symbols, and no lines or inlined functions */
	DEBUG_NO_SYMBOLS,  /* it is stripped, and names only what it exports */
	DEBUG_UNUSABLE,	   /* what it has is damaged, or expands too far */
	DEBUG_OTHER_BUILD, /* the file at its path is not the one that was recorded */
	DEBUG_NO_BINARY,
};

/* Seeks the files if that has not been done. Ask after the samples have been read. */
enum debug_state known_file_debug_state(struct known_file *file);
