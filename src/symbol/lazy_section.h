/*
 * A debug section of which only the parts that are asked for are read. The rest reads as zeros, and
 * takes no memory. A compressed one is expanded from its start, as far as needed.
 */
#pragma once

#include "elf/image.h"

/* A zeroed one is empty. */
struct lazy_section {
	const struct elf_image *elf;
	uint64_t file_offset, stored_size; /* if it is compressed, of what is still unread */
	uint8_t *bytes;			   /* with a zero after them */
	size_t size;
	bool *has_chunk;	   /* if it is plain */
	struct expander *expander; /* if it is compressed, until that ends */
	size_t expanded;
	bool is_refused; /* and so empty: it is compressed in an unknown way, or too well */
};

/* Leaves it empty if the image has no such section. The image must outlive it. */
void lazy_section_open(struct lazy_section *section, const struct elf_image *elf, const char *name);
void lazy_section_deinit(struct lazy_section *section);
/* The part of the range that is inside the section. What cannot be read stays zero. */
struct cursor lazy_section_fetch(struct lazy_section *section, uint64_t offset, uint64_t size);
/* Reads the string that starts there, if that is in this section. */
void lazy_section_fetch_string(struct lazy_section *section, const char *text);

static inline struct cursor lazy_section_fetch_all(struct lazy_section *section)
{
	return lazy_section_fetch(section, 0, section->size);
}
