/*
 * A call tree as text. Only a fork indents: an only child goes straight below its parent, so that
 * deep stacks stay readable.
 */
#include "export/call_tree.h"

#include "base/scoped.h"
#include "export/columns.h"

enum {
	NUMBER_WIDTH = 9,
	NARROWEST_NAME = 24
};

#define INDENT "   "

struct drawing {
	const struct profile *profile;
	struct tree tree;
	struct tree_walk walk;
	uint64_t weight;
	double limit;
	struct buffer margin; /* the lines that run down the left */
	size_t *margin_sizes; /* by node: the margin of what comes below it */
};

static void drawing_deinit(struct drawing *drawing)
{
	tree_walk_deinit(&drawing->walk);
	tree_deinit(&drawing->tree);
	buffer_deinit(&drawing->margin);
	free(drawing->margin_sizes);
}

static const char *name_of(const struct drawing *drawing, uint32_t node)
{
	return profile_function(drawing->profile, drawing->tree.nodes.items[node].label)->name;
}

static int compare_weights(const void *context, uint32_t a, uint32_t b)
{
	const struct drawing *drawing = context;
	const struct tree_node *nodes = drawing->tree.nodes.items;

	return COMPARE(nodes[b].weight, nodes[a].weight)
		       ?: strcmp(name_of(drawing, a), name_of(drawing, b));
}

static bool is_shown(const struct drawing *drawing, uint32_t node)
{
	return node != NO_NODE &&
	       percent(drawing->tree.nodes.items[node].weight, drawing->weight) >= drawing->limit;
}

/* Steps over the calls of a function to itself that hold all the weight, and counts them. */
static size_t skip_recursion(const struct drawing *drawing, uint32_t *node)
{
	const struct tree_node *nodes = drawing->tree.nodes.items;
	size_t calls = 1;

	for (uint32_t child;
	     (child = drawing->walk.first_child[*node]) != NO_NODE &&
	     nodes[child].label == nodes[*node].label && nodes[child].weight == nodes[*node].weight;
	     calls++)
		*node = child;
	return calls;
}

/* Gives the last node that the line stands for. */
static uint32_t add_line(struct drawing *drawing, uint32_t node, size_t width, struct buffer *out)
{
	const struct tree_node *self = &drawing->tree.nodes.items[node];
	bool has_later = is_shown(drawing, drawing->walk.next_sibling[node]);
	bool is_branch =
		self->parent == 0 || has_later || drawing->walk.first_child[self->parent] != node;
	struct buffer *margin = &drawing->margin;
	size_t room = width - NUMBER_WIDTH - NARROWEST_NAME - strlen(INDENT);

	margin->size = drawing->margin_sizes[self->parent];
	size_t shown = MIN(margin->size, room / strlen(INDENT) * strlen(INDENT));

	buffer_printf(out, "%6.2f%%  ", percent(self->weight, drawing->weight));
	if (shown && !margin->failed)
		buffer_add(out, margin->bytes + margin->size - shown, shown);
	if (is_branch) {
		buffer_text(out, has_later ? "|- " : "`- ");
		buffer_text(margin, has_later ? "|  " : INDENT);
		shown += strlen(INDENT);
	}
	size_t calls = skip_recursion(drawing, &node);

	columns_add(out, name_of(drawing, node),
		    width - NUMBER_WIDTH - shown - (calls > 1 ? strlen(" (1024 deep)") : 0));
	buffer_printf(out, calls > 1 ? " (%zu deep)\n" : "\n", calls);
	drawing->margin_sizes[node] = margin->size;
	return node;
}

struct tacho_error *export_call_tree(const struct profile *profile, const struct section *section,
				     bool inverted, double limit, size_t width, struct sink *sink)
{
	scoped(drawing_deinit) struct drawing drawing = { .profile = profile,
							  .weight = section->totals.weight,
							  .limit = limit };

	TRY(profile_merge(section, inverted, &drawing.tree));
	drawing.margin_sizes = calloc(drawing.tree.nodes.count, sizeof(*drawing.margin_sizes));
	if (!drawing.margin_sizes ||
	    !tree_walk_init(&drawing.walk, &drawing.tree, compare_weights, &drawing))
		return error_no_memory();
	buffer_text(&sink->text, inverted ? "\n   Self  Function, with its callers below it\n"
					  : "\n  Total  Function, with its callees below it\n");
	for (uint32_t node = drawing.walk.first_child[0]; node != NO_NODE;) {
		if (is_shown(&drawing, node))
			node = tree_walk_next(&drawing.walk,
					      add_line(&drawing, node, width, &sink->text));
		else
			node = tree_walk_skip(&drawing.walk, node);
		TRY(sink_flush_if_full(sink));
	}
	return buffer_error(&drawing.margin);
}
