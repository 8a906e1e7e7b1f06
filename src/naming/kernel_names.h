/* Names for the kernel addresses of a recording, from whatever is known to fit its kernel. */
#pragma once

#include "naming/naming.h"
#include "recording/file.h"
#include "symbol/kernel.h"

/* Zero all but the first two to start. */
struct kernel_names {
	const struct recording_file *file;
	struct shared_names *shared;
	struct identity identity;
	uint64_t start; /* the recorded address of _text or _stext; 0 if unknown */
	bool starts_at_stext;
	struct jit_table announced; /* by PERF_RECORD_KSYMBOL */
	ARRAY(struct kernel_module) modules;
	bool is_list_chosen, has_list, is_list_live;
	struct kernel_symbols list;
	uint64_t list_shift; /* from recorded addresses to the list's */
	struct buffer list_path;
	bool is_image_sought;
	struct known_file *image; /* vmlinux; NULL if it is not found */
	uint64_t image_shift;	  /* from recorded addresses to ELF addresses */
};

void kernel_names_deinit(struct kernel_names *names);
/* Takes mappings of the kernel and its modules, whose paths must last, and KSYMBOL records. */
struct tacho_error *kernel_names_map(struct kernel_names *names, const struct tacho_mmap *mmap,
				     const struct identity *identity);
struct tacho_error *kernel_names_announce(struct kernel_names *names,
					  const struct tacho_ksymbol *symbol);
/* By runtime address. Leaves out->size 0 if unknown. The name lasts until the next call. */
struct tacho_error *kernel_names_find(struct kernel_names *names, uint64_t address,
				      struct extent *out);
/* Sets names->image and its shift. */
struct tacho_error *kernel_names_seek_image(struct kernel_names *names);
