/* One event's stacks merged by thread name and function, with the old side's weight beside them. */
#pragma once

#include "flame/graph.h"

struct box {
	const char *name;
	const struct function *function; /* NULL for the root and for a thread */
	bool is_inlined;
	struct amount sides[SIDE_COUNT]; /* with its descendants */
};

/* Node 0 is the root of all. A zeroed one is empty. */
struct drawing {
	struct tree tree;
	ARRAY(struct box) boxes;   /* by node */
	struct map node_by_thread; /* by the hash of its name */
	bool *has_namesake;	   /* by function: another has its name */
};

struct tacho_error *drawing_init(struct drawing *drawing, const struct flame_graph *graph,
				 const struct section *section);
void drawing_deinit(struct drawing *drawing);
