/* The text of a source file. */
#pragma once

#include <time.h>

#include "base/array.h"
#include "base/buffer.h"

/* Where the user says to look. No path is followed out of these directories. */
struct source_search {
	const char *prefix; /* goes before an absolute path that has lost `strip` directories */
	size_t strip;
	const char *directory; /* holds the file under some ending of its path */
};

struct source_file {
	char *path; /* where it was found */
	struct timespec modified;
	struct buffer text;
	ARRAY(uint32_t) starts; /* of its lines */
};

/*
 * Looks at the path itself only if `is_trusted`, which source_is_trusted() decides, and else fails
 * with EXDEV. Call source_file_deinit() even if it fails.
 */
struct tacho_error *source_file_load(struct source_file *file, const char *path, bool is_trusted,
				     const struct source_search *search);
void source_file_deinit(struct source_file *file);
/* Adds a line, counted from 1, with tabs expanded and harmless to print; nothing if it has none. */
void source_file_add_line(const struct source_file *file, uint32_t number, bool keeps_indentation,
			  struct buffer *out);
