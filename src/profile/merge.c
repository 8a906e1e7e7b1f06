/* A section's stacks merged into a call tree. */
#include "profile/merge.h"

/* How far a stack has got: the next node of the section's tree, and the last of the merged one. */
struct climber {
	uint32_t leaf, next, merged;
};

/* Where a node of the section's tree went, for the stacks of one root. */
struct image {
	uint32_t root, node; /* the first plus 1 */
};

struct merging {
	const struct tree_node *nodes;
	const struct merge_options *options;
	struct merged_tree *out;
	uint32_t *origins; /* by node */
	struct image *images;
	ARRAY(uint32_t) path;
	ARRAY(struct climber) climbers;
	ARRAY(uint64_t) arrived; /* by merged node */
};

static void merging_deinit(struct merging *merging)
{
	free(merging->origins);
	free(merging->images);
	free(merging->path.items);
	free(merging->climbers.items);
	free(merging->arrived.items);
}

void merged_tree_deinit(struct merged_tree *merged)
{
	tree_deinit(&merged->tree);
	free(merged->roots.items);
	map_deinit(&merged->root_by_classes);
	free(merged->sums);
}

static bool find_root(struct merging *merging, uint32_t leaf, uint32_t *node)
{
	const struct classes *classes = merging->options->roots;
	struct merged_tree *out = merging->out;
	struct merged_root root = { classes->of_origin[merging->origins[leaf]],
				    classes->of_place[merging->nodes[leaf].label] };
	uint64_t key = (uint64_t)root.origin << 32 | root.place;
	uint64_t number = map_get(&out->root_by_classes, key).number;

	*node = NO_NODE;
	return (number || (array_add(&out->roots, root) &&
			   map_put_number(&out->root_by_classes, key, out->roots.count))) &&
	       tree_descend(&out->tree, node, (uint32_t)((number ?: out->roots.count) - 1));
}

static bool follow(struct merging *merging, uint32_t node, uint32_t *merged)
{
	const struct merge_options *options = merging->options;
	struct tree *tree = &merging->out->tree;
	uint32_t place = merging->nodes[node].label;

	return (tree->nodes.items[*merged].parent == NO_NODE &&
		options->listed[place] == PLACE_UNLISTED) ||
	       tree_descend(tree, merged, options->label_of_place[place]);
}

/* Only the part of a stack that no earlier one shares is walked. */
static bool add_from_outermost(struct merging *merging, uint32_t leaf, uint32_t root)
{
	const struct tree_node *nodes = merging->nodes;
	uint32_t at = leaf;

	for (; nodes[at].parent != NO_NODE && merging->images[at].root != root + 1;
	     at = nodes[at].parent)
		if (!array_add(&merging->path, at))
			return false;
	uint32_t merged = nodes[at].parent == NO_NODE ? root : merging->images[at].node;

	while (merging->path.count) {
		at = merging->path.items[--merging->path.count];
		if (!follow(merging, at, &merged))
			return false;
		merging->images[at] = (struct image){ root + 1, merged };
	}
	amount_add(&merging->out->tree.nodes.items[merged].own, &nodes[leaf].own);
	return true;
}

/*
 * Inverted stacks share little, so all climb a level at a time, and stop where the branch has
 * become too light.
 */
static bool climb(struct merging *merging)
{
	const struct tree_node *nodes = merging->nodes;
	struct tree *tree = &merging->out->tree;
	size_t kept = 0;

	array_each(climber, &merging->climbers) {
		uint32_t before = climber->merged;

		while (climber->merged == before && nodes[climber->next].parent != NO_NODE) {
			if (!follow(merging, climber->next, &climber->merged))
				return false;
			climber->next = nodes[climber->next].parent;
		}
		while (merging->arrived.count < tree->nodes.count)
			if (!array_add(&merging->arrived, 0))
				return false;
		merging->arrived.items[climber->merged] += nodes[climber->leaf].own.weight;
	}
	array_each(climber, &merging->climbers) {
		if (nodes[climber->next].parent != NO_NODE &&
		    merging->arrived.items[climber->merged] >= merging->options->least)
			merging->climbers.items[kept++] = *climber;
		else
			amount_add(&tree->nodes.items[climber->merged].own,
				   &nodes[climber->leaf].own);
	}
	merging->climbers.count = kept;
	return true;
}

struct tacho_error *profile_merge(const struct section *section,
				  const struct merge_options *options, struct merged_tree *out)
{
	size_t count = section->tree.nodes.count;
	scoped(merging_deinit) struct merging merging = {
		.nodes = section->tree.nodes.items,
		.options = options,
		.out = out,
		.origins = calloc(count + 1, sizeof(*merging.origins)),
		.images = calloc(count + 1, sizeof(*merging.images)),
	};
	bool ok = merging.origins && merging.images;

	for (uint32_t i = 0, root; ok && i < count; i++) {
		const struct tree_node *node = &merging.nodes[i];

		merging.origins[i] =
			node->parent == NO_NODE ? node->label : merging.origins[node->parent];
		if (node->own.samples && node->parent != NO_NODE)
			ok = find_root(&merging, i, &root) &&
			     (options->is_inverted
				      ? array_add(&merging.climbers, (struct climber){ i, i, root })
				      : add_from_outermost(&merging, i, root));
	}
	while (ok && merging.climbers.count)
		ok = climb(&merging);
	out->sums = ok ? tree_sum(&out->tree) : NULL;
	return out->sums ? NULL : error_no_memory();
}
