/* Kernel modules: their names, their builds and the functions in their files. */
#pragma once

#include "elf/image.h"
#include "recording/jit_table.h"

enum {
	MODULE_NAME_SIZE = 64
};

/* As the kernel spells it, from "[name]" or the path of its file. */
void kernel_module_name(const char *path, char name[MODULE_NAME_SIZE]);
/* Of the one that is loaded now. */
struct build_id kernel_module_build_id(const char *name);
/* Adds those whose place is certain once it is loaded at `start`. False when out of memory. */
bool kernel_module_read_functions(const struct elf_image *elf, uint64_t start,
				  struct jit_table *out);
