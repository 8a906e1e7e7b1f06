/*
 * One file's DWARF, as libdw sees it. Left to itself, libdw maps the file and expands every section
 * on opening. Here it gets lazy sections, and what it is about to read is fetched first.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/array.h"
#include "symbol/lazy_section.h"

enum dwarf_section {
	DWARF_INFO,
	DWARF_ABBREV,
	DWARF_STR,
	DWARF_STR_OFFSETS,
	DWARF_ADDR,
	DWARF_RANGES,
	DWARF_RNGLISTS,
	DWARF_LINE,
	DWARF_LINE_STR,
	DWARF_SECTION_COUNT
};

struct dwarf_sections {
	struct lazy_section of[DWARF_SECTION_COUNT];
};

/* A split unit has only a part of some sections. */
struct section_part {
	struct lazy_section *section;
	uint64_t offset, size;
};

struct dwarf_unit {
	struct dwarf_file *file;
	uint64_t offset, die_offset, end; /* in the file's part of .debug_info */
	uint64_t split_id;		  /* from the header; 0 if that has none */
	uint8_t version, offset_size, address_size;
	bool has_aranges, has_lines, is_split_sought;
	struct dwarf_unit *split;    /* of a skeleton */
	struct dwarf_unit *skeleton; /* of a split unit */
	struct dwarf_scopes *scopes; /* NULL until they are needed */
};

struct dwarf_file {
	struct section_part parts[DWARF_SECTION_COUNT];
	struct dwarf_file *supplement;	  /* what dwz moved out; may be NULL */
	ARRAY(struct dwarf_unit *) units; /* the first ones, as far as they were needed */
	Dwarf *dwarf;
	Elf *elf;
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[DWARF_SECTION_COUNT + 2];
		char names[(DWARF_SECTION_COUNT + 1) * 32];
	} outline; /* what libelf takes for the file */
};

/* `suffix` is ".dwo" or "". The parts are set to the whole sections. */
void dwarf_sections_open(struct dwarf_sections *sections, const struct elf_image *elf,
			 const char *suffix, struct section_part parts[DWARF_SECTION_COUNT]);
void dwarf_sections_deinit(struct dwarf_sections *sections);
struct cursor section_part_fetch(const struct section_part *part, uint64_t offset, uint64_t size);
/* Reads the length that starts a unit or a table, and says how wide its offsets are. */
uint64_t dwarf_read_length(struct cursor *c, uint8_t *offset_size);

static inline uint64_t dwarf_read_word(struct cursor *c, uint8_t size)
{
	return size == 8 ? cursor_u64(c) : cursor_u32(c);
}

/* NULL if it has no DWARF. The sections and the supplement must outlive it. */
struct dwarf_file *dwarf_file_open(const struct section_part parts[DWARF_SECTION_COUNT],
				   const char *suffix, struct dwarf_file *supplement);
void dwarf_file_close(struct dwarf_file *file);
/* Both give NULL past the last. */
struct dwarf_unit *dwarf_file_unit(struct dwarf_file *file, size_t index);
struct dwarf_unit *dwarf_file_unit_at(struct dwarf_file *file, uint64_t offset);

/* A DIE that is safe to read. */
struct dwarf_entry {
	struct dwarf_unit *unit;
	Dwarf_Die die;
};

/* Its children may not be read before dwarf_unit_fetch(). */
bool dwarf_unit_root(struct dwarf_unit *unit, struct dwarf_entry *out);
struct cursor dwarf_unit_fetch(struct dwarf_unit *unit);
/* These look only at the entry's own attributes. */
bool dwarf_entry_follow(struct dwarf_entry *entry, unsigned attribute, struct dwarf_entry *out);
const char *dwarf_entry_string(struct dwarf_entry *entry, unsigned attribute);
uint64_t dwarf_entry_number(struct dwarf_entry *entry, unsigned attribute, uint64_t otherwise);
