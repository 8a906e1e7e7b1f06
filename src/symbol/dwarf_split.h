/* Finds the rest of a skeleton unit, in a .dwo file or in a package of them. */
#pragma once

#include "symbol/dwarf_file.h"

/* Zero all but the first two to start. */
struct split_files {
	const char *root;	 /* prefix for the paths of the build; "" for none */
	const char *binary_path; /* on this machine. The package is beside it. */
	ARRAY(struct split_file *) opened;
	ARRAY(struct dwarf_file *) views;
	struct split_file *package;
	bool is_package_sought;
	size_t missing; /* how many units were not found */
};

void split_files_deinit(struct split_files *files);
/* The unit that has the DIEs: the same one unless it is a skeleton whose other half is found. */
struct dwarf_unit *split_files_resolve(struct split_files *files, struct dwarf_unit *unit);
