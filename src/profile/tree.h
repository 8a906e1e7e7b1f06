/* Stacks, interned: a tree in which a path from a root is a stack. A zeroed tree is empty. */
#pragma once

#include "base/array.h"
#include "base/map.h"

#define NO_NODE UINT32_MAX

struct amount {
	uint64_t samples, weight;
	double squares; /* the sum of each sample's weight squared, which tells its noise */
};

static inline void amount_add(struct amount *sum, const struct amount *more)
{
	sum->samples += more->samples;
	sum->weight += more->weight;
	sum->squares += more->squares;
}

struct tree_node {
	uint32_t parent;   /* NO_NODE for a root; always less than the node's own index */
	uint32_t label;	   /* its meaning is the user's choice */
	uint32_t eldest;   /* its first child, or NO_NODE */
	struct amount own; /* of the stacks that end here */
};

struct tree {
	ARRAY(struct tree_node) nodes;
	struct map children; /* all but the eldest, since most nodes have only one */
};

void tree_deinit(struct tree *tree);
/* Moves *node to its child with this label, adding it if need be. False when out of memory. */
bool tree_descend(struct tree *tree, uint32_t *node, uint32_t label);
/* By node: its own amount and its descendants'. The caller frees it; NULL when out of memory. */
struct amount *tree_sum(const struct tree *tree);

/* Links that visit a tree depth first, with siblings in order. */
struct tree_walk {
	const struct tree *tree;
	uint32_t first_root;
	uint32_t *first_child, *next_sibling; /* by node */
};

/* `compare` orders two siblings, or is NULL for any order. False when out of memory. */
bool tree_walk_init(struct tree_walk *walk, const struct tree *tree,
		    int (*compare)(const void *context, uint32_t a, uint32_t b),
		    const void *context);
void tree_walk_deinit(struct tree_walk *walk);
/* The node after `node`, or NO_NODE. The second passes over its descendants. */
uint32_t tree_walk_next(const struct tree_walk *walk, uint32_t node);
uint32_t tree_walk_skip(const struct tree_walk *walk, uint32_t node);
