/* The table of functions that every Go program carries for its runtime, from Go 1.16 on. */
#pragma once

#include "elf/image.h"

struct go_part {
	uint8_t *bytes;
	size_t size;
};

/* A zeroed table is empty. Nothing changes after loading, and lookups are signal-safe. */
struct go_table {
	struct go_part names, programs, functions;
	size_t count;
	uint64_t base;	      /* added to an entry, it gives an ELF address */
	uint8_t entry_size;   /* 4 or 8 */
	uint8_t flags_offset; /* in a function's record, after its entry */
	uint8_t instruction_unit;
};

/* Go 1.16 sets none. */
enum go_flag {
	GO_TOP_FRAME = 1,
	GO_WRITES_SP = 2
};

struct go_function {
	uint64_t start, end; /* ELF addresses */
	const char *name;
	uint8_t flags;
	/* The rest is for the address that was sought. A C function has no frame size. */
	bool has_frame_size;
	bool has_just_made_frame; /* with the instruction before */
	int32_t frame_size;	  /* how far the stack pointer has moved since the entry */
};

/* Leaves the table empty if the image has none, or one that does not fit its code. */
void go_table_load(struct go_table *table, const struct elf_image *elf);
/* For an image from elf_view_loaded(). Such a table needs no deinitializing. Signal-safe. */
void go_table_view_loaded(struct go_table *table, const struct elf_image *elf);
/* Whether such an image has the note that Go's linker leaves. */
bool go_has_marked_loaded(const struct elf_image *elf);
void go_table_deinit(struct go_table *table);
bool go_table_find(const struct go_table *table, uint64_t elf_address, struct go_function *out);
