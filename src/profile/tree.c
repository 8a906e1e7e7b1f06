/* Stacks, interned. */
#include "profile/tree.h"

#include "base/dense.h"
#include "base/scoped.h"

void tree_deinit(struct tree *tree)
{
	free(tree->nodes.items);
	map_deinit(&tree->children);
}

bool tree_descend(struct tree *tree, uint32_t *node, uint32_t label)
{
	uint32_t parent = *node,
		 eldest = parent == NO_NODE ? NO_NODE : tree->nodes.items[parent].eldest;
	bool is_childless = parent != NO_NODE && eldest == NO_NODE;
	uint64_t key = (uint64_t)parent << 32 | label;

	if (eldest != NO_NODE && tree->nodes.items[eldest].label == label) {
		*node = eldest;
		return true;
	}
	uint64_t known = is_childless ? 0 : map_get(&tree->children, key).number;

	*node = (uint32_t)(known ? known - 1 : tree->nodes.count);
	if (known)
		return true;
	if (*node == NO_NODE ||
	    !array_add(&tree->nodes, (struct tree_node){ parent, label, NO_NODE, { 0 } }))
		return false;
	if (is_childless)
		tree->nodes.items[parent].eldest = *node;
	return is_childless || map_put_number(&tree->children, key, tree->nodes.count);
}

struct amount *tree_sum(const struct tree *tree)
{
	struct amount *sums = calloc_dense(tree->nodes.count + 1, sizeof(*sums));

	for (size_t i = tree->nodes.count; sums && i--;) {
		const struct tree_node *node = &tree->nodes.items[i];

		amount_add(&sums[i], &node->own);
		if (node->parent != NO_NODE)
			amount_add(&sums[node->parent], &sums[i]);
	}
	return sums;
}

struct sibling_order {
	const struct tree *tree;
	int (*compare)(const void *context, uint32_t a, uint32_t b);
	const void *context;
};

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct sibling_order *order = context;
	const struct tree_node *nodes = order->tree->nodes.items;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return COMPARE(nodes[a].parent, nodes[b].parent) ?: order->compare(order->context, a, b);
}

bool tree_walk_init(struct tree_walk *walk, const struct tree *tree,
		    int (*compare)(const void *context, uint32_t a, uint32_t b),
		    const void *context)
{
	size_t count = tree->nodes.count, size = (count + 1) * sizeof(uint32_t);
	scoped_memory uint32_t *sorted = malloc(size);

	*walk = (struct tree_walk){ tree, NO_NODE, malloc(size), malloc(size) };
	if (!sorted || !walk->first_child || !walk->next_sibling)
		return false;
	for (uint32_t node = 0; node < count; node++) {
		sorted[node] = node;
		walk->first_child[node] = NO_NODE;
	}
	if (compare)
		qsort_r(sorted, count, sizeof(*sorted), compare_nodes,
			&(struct sibling_order){ tree, compare, context });
	while (count--) {
		uint32_t node = sorted[count], parent = tree->nodes.items[node].parent;
		uint32_t *first =
			parent == NO_NODE ? &walk->first_root : &walk->first_child[parent];

		walk->next_sibling[node] = *first;
		*first = node;
	}
	return true;
}

void tree_walk_deinit(struct tree_walk *walk)
{
	free(walk->first_child);
	free(walk->next_sibling);
}

uint32_t tree_walk_next(const struct tree_walk *walk, uint32_t node)
{
	return walk->first_child[node] != NO_NODE ? walk->first_child[node]
						  : tree_walk_skip(walk, node);
}

uint32_t tree_walk_skip(const struct tree_walk *walk, uint32_t node)
{
	while (node != NO_NODE && walk->next_sibling[node] == NO_NODE)
		node = walk->tree->nodes.items[node].parent;
	return node == NO_NODE ? NO_NODE : walk->next_sibling[node];
}
