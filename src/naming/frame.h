/* One level of a named stack. */
#pragma once

#include "elf/build_id.h"
#include "naming/functions.h"

struct known_file;

/* Its strings live as long as the source of the samples. */
struct frame {
	const struct function *function;
	const char *path;	 /* of the mapping; NULL if there is none */
	struct known_file *file; /* NULL for generated code, and in a profile that is text */
	uint64_t address;	 /* at run time */
	uint64_t file_offset;	 /* in the kernel and outside files, the address */
	uint64_t function_offset;
	const char *source; /* the path of the source file; NULL if unknown or not asked for */
	uint32_t line;	    /* in a caller, that of the call */
	bool is_inlined;    /* into the next frame, which has the same address */
};

/* Innermost first. A zeroed list is empty. */
struct frame_list {
	struct frame *items;
	size_t count, capacity;
};
