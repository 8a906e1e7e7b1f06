/* The inlined functions and source lines at the addresses of one binary, each looked up once. */
#pragma once

#include "naming/frame.h"
#include "naming/naming.h"

/* Innermost first. The last is the function that holds the others, and has no `function`. */
struct source_chain {
	size_t count;
	struct source_link {
		const struct function *function;
		const char *source;
		uint32_t line;
	} links[];
};

/* A zeroed one is empty. */
struct source_chains {
	struct map by_address, functions_by_name;
};

void source_chains_deinit(struct source_chains *chains);
/* `holder` is the function that the symbol names. Gives NULL if there is nothing to add. */
struct tacho_error *source_chains_find(struct source_chains *chains, struct shared_names *shared,
				       struct known_file *file, const struct function *holder,
				       uint64_t elf_address, const struct source_chain **out);
/* Appends `frame` once for each link. False when out of memory. */
bool source_chain_add_frames(const struct source_chain *chain, struct frame frame,
			     struct frame_list *frames);
