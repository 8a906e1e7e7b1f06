/* Finding the frame description (FDE) for an address in .eh_frame or .debug_frame. */
#pragma once

#include "elf/image.h"

/* As in .eh_frame_hdr. Each field counts from its base in the table. */
struct cfi_index_entry {
	int32_t start, fde;
};

/* A zeroed table is empty. Nothing changes after loading, and lookups are signal-safe. */
struct cfi_table {
	uint8_t *bytes;
	size_t size;
	uint64_t elf_address; /* of the bytes */
	bool is_debug_frame, is_32_bit;
	struct cfi_index_entry *index;
	size_t count;
	uint64_t start_base, fde_base;
};

/* An FDE, with what it takes from its CIE. */
struct cfi_entry {
	const struct cfi_table *table;
	uint64_t start, end; /* ELF addresses */
	struct cursor initial_program, program;
	uint64_t code_alignment, return_column;
	int64_t data_alignment;
	uint8_t pointer_encoding;
	bool is_signal_frame;
};

void cfi_table_load_eh_frame(struct cfi_table *table, const struct elf_image *elf);
/* Takes `bytes`, the uncompressed contents of a .debug_frame section that describes `elf`. */
void cfi_table_adopt_debug_frame(struct cfi_table *table, const struct elf_image *elf, void *bytes,
				 size_t size);
/* The .eh_frame of an image from elf_view_loaded(), if it has an index. Never deinitialized.
 * Signal-safe. */
void cfi_table_view_loaded(struct cfi_table *table, const struct elf_image *elf);
void cfi_table_deinit(struct cfi_table *table);

bool cfi_table_find(const struct cfi_table *table, uint64_t elf_address, struct cfi_entry *out);
/* For an address that no FDE covers: narrows [*start, *end) to the gap between its neighbours. */
void cfi_table_narrow_to_gap(const struct cfi_table *table, uint64_t elf_address, uint64_t *start,
			     uint64_t *end);
/* Reads a DW_EH_PE pointer from a cursor into the table's bytes. */
uint64_t cfi_read_pointer(const struct cfi_table *table, struct cursor *c, uint8_t encoding);
