/* The text of a source file. Its path comes from a binary, and so may lead anywhere. */
#pragma once

#include <time.h>

#include "base/array.h"
#include "base/buffer.h"

/* Where else to look. A zeroed one looks only at the path itself. */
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

/* Call source_file_deinit() even if it fails. */
struct tacho_error *source_file_load(struct source_file *file, const char *path,
				     const struct source_search *search);
void source_file_deinit(struct source_file *file);
/* Adds a line, counted from 1, with tabs expanded and harmless to print; nothing if it has none. */
void source_file_add_line(const struct source_file *file, uint32_t number, bool keeps_indentation,
			  struct buffer *out);
