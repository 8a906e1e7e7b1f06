/* A section's stacks merged into a call tree, from the outermost functions or the innermost. */
#pragma once

#include "profile/rows.h"

struct merge_options {
	/* Samples get a root each by these classes, of their origin and of the place they hit. */
	const struct classes *roots;
	const uint32_t *label_of_place; /* for the other nodes */
	/* By place. A stack starts at its first that is not PLACE_UNLISTED. */
	const uint32_t *listed;
	bool is_inverted;
	uint64_t least; /* a node of less weight need not have its descendants */
};

struct merged_root {
	uint32_t origin, place;
};

/* A zeroed one is empty. */
struct merged_tree {
	struct tree tree; /* a root's label is its index in `roots` */
	ARRAY(struct merged_root) roots;
	struct map root_by_classes;
	struct amount *sums; /* by node, with its descendants */
};

void merged_tree_deinit(struct merged_tree *merged);
struct tacho_error *profile_merge(const struct section *section,
				  const struct merge_options *options, struct merged_tree *out);
