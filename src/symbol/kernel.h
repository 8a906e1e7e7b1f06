/* A kernel's symbols. /proc/kallsyms is slow, so it is read only as far as needed. */
#pragma once

#include "recording/names.h"

struct kernel_symbol {
	uint64_t address;
	uint32_t name;	 /* an offset in the text */
	uint32_t module; /* likewise; 0 for the kernel itself */
	bool is_code;
};

/* Zero all but `root`, and perhaps `path`, to start. */
struct kernel_symbols {
	const char *root;
	const char *path; /* of a copy, to be read in place of the running kernel's */
	int fd;
	bool is_open, is_complete, awaits_cache, is_from_cache;
	struct buffer unparsed, text;
	ARRAY(struct kernel_symbol) sorted;
	bool found_in_module; /* of what kernel_find_extent() last found */
	uint64_t text_start, stext;
	uint64_t end_of_code;	  /* the kernel's own; 0 until that is read */
	const char *start_symbol; /* what is at text_start */
};

void kernel_symbols_deinit(struct kernel_symbols *symbols);
/* Where the kernel's code starts; 0 if addresses are hidden from this user. */
uint64_t kernel_text_start(struct kernel_symbols *symbols);
uint64_t kernel_stext(struct kernel_symbols *symbols);
/* Whether the module's first function is on the page at `start`. */
bool kernel_module_is_at(struct kernel_symbols *symbols, const char *name, uint64_t start);
/* Reads for a millisecond or so, if reading has begun. False once the kernel's own code is read. */
bool kernel_symbols_read_ahead(struct kernel_symbols *symbols);
/* Leaves out->size 0 if no function is there. The name is valid until the next call. */
struct tacho_error *kernel_find_extent(struct kernel_symbols *symbols, uint64_t address,
				       struct extent *out);

struct build_id kernel_build_id(const char *root);
