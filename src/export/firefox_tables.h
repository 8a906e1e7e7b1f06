/* The tables from which the Firefox Profiler reads a thread's stacks. */
#pragma once

#include "export/code_sites.h"
#include "export/sink.h"
#include "export/string_table.h"

/* What all threads refer to. A zeroed one can be released. */
struct firefox_shared {
	const struct exported *exported;
	struct code_sites sites; /* its binaries are the libs */
	struct string_table strings, sources;
	const char **source_by_function;
	struct tree_walk walk;
	uint32_t *stack_by_node; /* in the table of its thread, once that is written */
};

struct tacho_error *firefox_shared_init(struct firefox_shared *shared,
					const struct exported *exported);
void firefox_shared_deinit(struct firefox_shared *shared);
/* The array that frames index. */
void firefox_add_categories(struct buffer *out);
/* Writes them as members, each after a comma. `root` is NO_NODE for a thread without samples. */
struct tacho_error *firefox_write_tables(struct firefox_shared *shared, uint32_t root,
					 struct sink *sink);
