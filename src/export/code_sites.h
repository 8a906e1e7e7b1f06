/* A profile's places, grouped as the machine has them: by binary, and with what is inlined. */
#pragma once

#include "export/exported.h"

#define NO_BINARY UINT32_MAX

struct site_binary {
	const char *path;	  /* only a name, if there is no `file` */
	struct known_file *file;  /* NULL for the kernel, generated code and text */
	struct build_id build_id; /* of size 0 if it is not known */
	bool has_lines, has_inlined;
};

/* A zeroed one can be released. */
struct code_sites {
	/* Labelled by place. A root was called; any other site is inlined into its parent. */
	struct tree tree;
	uint32_t *by_node; /* of the section's tree; NO_NODE for its roots */
	ARRAY(struct site_binary) binaries;
	uint32_t *binary_by_place;
};

struct tacho_error *code_sites_init(struct code_sites *sites, const struct exported *exported);
void code_sites_deinit(struct code_sites *sites);
