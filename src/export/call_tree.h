/* A call tree as text. */
#pragma once

#include "export/table.h"
#include "profile/keys.h"

enum tree_style {
	TREE_NONE,
	TREE_GRAPH,
	TREE_FRACTAL, /* shares are of the parent */
	TREE_FLAT,    /* whole stacks, a function on each line */
	TREE_FOLDED,  /* whole stacks, each on a line */
};

enum tree_value {
	TREE_PERCENT,
	TREE_PERIOD,
	TREE_COUNT
};

struct tree_options {
	enum tree_style style;
	enum tree_value value;
	bool is_inverted; /* callers hang from their callees */
	double limit;	  /* the least percentage that is shown */
	size_t most;	  /* unless 0: of entries under each branch from the top */
};

/* Keys other than the function and its file split it into a tree for each of their values. */
struct tacho_error *export_call_tree(const struct profile *profile, const struct section *section,
				     const struct sort_keys *keys,
				     const struct tree_options *options,
				     const struct table_style *style, struct sink *sink);
