/*
 * A call tree as text. Only a fork indents: an only child goes straight below its parent, so that
 * deep stacks stay readable.
 */
#include "export/call_tree.h"

#include "base/text.h"
#include "export/columns.h"
#include "export/separated.h"
#include "profile/merge.h"

enum {
	PERCENT_WIDTH = 7,
	NARROWEST_NAME = 24
};

#define INDENT "   "

struct drawing {
	const struct profile *profile;
	const struct sort_keys *keys;
	const struct tree_options *options;
	const char *separator; /* of the table above, or NULL */
	uint64_t root_keys;    /* if there are none, the one root is not shown */
	struct classes roots, functions, listed;
	struct merged_tree merged;
	const struct tree_node *nodes;
	struct tree_walk walk;
	uint64_t weight;
	size_t width, value_width;
	struct buffer name;
	struct buffer margin; /* the lines that run down the left */
	size_t *margin_sizes; /* by node: the margin of what comes below it */
	ARRAY(uint32_t) leaves, path;
};

static void drawing_deinit(struct drawing *drawing)
{
	classes_deinit(&drawing->roots);
	classes_deinit(&drawing->functions);
	classes_deinit(&drawing->listed);
	tree_walk_deinit(&drawing->walk);
	merged_tree_deinit(&drawing->merged);
	buffer_deinit(&drawing->name);
	buffer_deinit(&drawing->margin);
	free(drawing->margin_sizes);
	free(drawing->leaves.items);
	free(drawing->path.items);
}

static bool is_root(const struct drawing *drawing, uint32_t node)
{
	return drawing->nodes[node].parent == NO_NODE;
}

static bool is_hidden_root(const struct drawing *drawing, uint32_t node)
{
	return node == NO_NODE || (!drawing->root_keys && is_root(drawing, node));
}

static const char *function_name(const struct drawing *drawing, uint32_t node)
{
	return profile_place(drawing->profile, &drawing->nodes[node])->function->name;
}

/* Valid until the next call. */
static const char *name_of(struct drawing *drawing, uint32_t node)
{
	const struct profile *profile = drawing->profile;

	if (!is_root(drawing, node))
		return function_name(drawing, node);
	const struct merged_root *root = &drawing->merged.roots.items[drawing->nodes[node].label];

	drawing->name.size = 0;
	for (size_t i = 0; i < drawing->keys->count; i++) {
		if (!(drawing->root_keys & BIT(drawing->keys->items[i])))
			continue;
		buffer_text(&drawing->name, drawing->name.size ? "  " : "");
		key_add_text(&drawing->name, profile, drawing->keys->items[i],
			     &profile->origins.items[root->origin],
			     &profile->places.items[root->place]);
	}
	return buffer_string(&drawing->name);
}

static int compare_weights(const void *context, uint32_t a, uint32_t b)
{
	const struct drawing *drawing = context;
	const struct amount *sums = drawing->merged.sums;

	return COMPARE(sums[b].weight, sums[a].weight) ?:
	       (is_root(drawing, a) ? 0 : strcmp(function_name(drawing, a), function_name(drawing, b))) ?:
	       COMPARE(a, b);
}

static bool is_shown(const struct drawing *drawing, uint32_t node)
{
	return node != NO_NODE && percent(drawing->merged.sums[node].weight, drawing->weight) >=
					  drawing->options->limit;
}

static void add_value(const struct drawing *drawing, const struct amount *amount, uint64_t whole,
		      struct buffer *out)
{
	if (drawing->options->value == TREE_PERCENT)
		buffer_printf(out, "%6.2f%%  ", percent(amount->weight, whole));
	else
		buffer_printf(out, "%*lu  ", (int)drawing->value_width,
			      drawing->options->value == TREE_COUNT ? amount->samples
								    : amount->weight);
}

/* Steps over the calls of a function to itself that hold all the weight, and counts them. */
static size_t skip_recursion(const struct drawing *drawing, uint32_t *node)
{
	const struct amount *sums = drawing->merged.sums;
	size_t calls = 1;

	for (uint32_t child;
	     !is_root(drawing, *node) && (child = drawing->walk.first_child[*node]) != NO_NODE &&
	     drawing->nodes[child].label == drawing->nodes[*node].label &&
	     sums[child].weight == sums[*node].weight;
	     calls++)
		*node = child;
	return calls;
}

/* Gives the last node that the line stands for. */
static uint32_t add_line(struct drawing *drawing, uint32_t node, struct buffer *out)
{
	uint32_t parent = drawing->nodes[node].parent;
	const struct amount *sums = drawing->merged.sums;
	bool is_top = is_hidden_root(drawing, parent);
	bool has_later = is_shown(drawing, drawing->walk.next_sibling[node]);
	bool is_branch = is_top || is_root(drawing, parent) || has_later ||
			 drawing->walk.first_child[parent] != node;
	struct buffer *margin = &drawing->margin;
	size_t width = drawing->width - drawing->value_width - 2;
	size_t room = width - NARROWEST_NAME - strlen(INDENT);

	margin->size = is_top ? 0 : drawing->margin_sizes[parent];
	size_t start = out->size, shown = MIN(margin->size, room / strlen(INDENT) * strlen(INDENT));

	add_value(drawing, &sums[node],
		  drawing->options->style == TREE_FRACTAL && !is_top ? sums[parent].weight
								     : drawing->weight,
		  out);
	if (shown && !margin->failed)
		buffer_add(out, margin->bytes + margin->size - shown, shown);
	if (is_branch) {
		buffer_text(out, has_later ? "|- " : "`- ");
		buffer_text(margin, has_later ? "|  " : INDENT);
		shown += strlen(INDENT);
	}
	size_t calls = skip_recursion(drawing, &node);

	columns_add(out, name_of(drawing, node),
		    width - shown - (calls > 1 ? strlen(" (1024 deep)") : 0));
	buffer_printf(out, calls > 1 ? " (%zu deep)\n" : "\n", calls);
	separated_guard(out, start, drawing->separator);
	drawing->margin_sizes[node] = margin->size;
	return node;
}

static struct tacho_error *draw_graph(struct drawing *drawing, struct sink *sink)
{
	const struct tree_walk *walk = &drawing->walk;
	size_t lines = 0;

	drawing->margin_sizes =
		calloc(drawing->merged.tree.nodes.count + 1, sizeof(*drawing->margin_sizes));
	if (!drawing->margin_sizes)
		return error_no_memory();
	for (uint32_t node = walk->first_root; node != NO_NODE;) {
		lines = is_hidden_root(drawing, drawing->nodes[node].parent) ? 0 : lines;
		if (is_hidden_root(drawing, node))
			node = tree_walk_next(walk, node);
		else if (is_shown(drawing, node) && lines++ <= (drawing->options->most ?: SIZE_MAX))
			node = tree_walk_next(walk, add_line(drawing, node, &sink->text));
		else
			node = tree_walk_skip(walk, node);
		TRY(sink_flush_if_full(sink));
	}
	return buffer_error(&drawing->margin);
}

static int compare_leaves(const void *left, const void *right, void *context)
{
	const struct tree_node *nodes = ((const struct drawing *)context)->nodes;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return COMPARE(nodes[b].own.weight, nodes[a].own.weight) ?: COMPARE(a, b);
}

static bool add_stack(struct drawing *drawing, uint32_t leaf, struct buffer *out)
{
	size_t margin = drawing->value_width + 2;
	bool is_flat = drawing->options->style == TREE_FLAT;

	for (uint32_t node = leaf; !is_hidden_root(drawing, node);
	     node = drawing->nodes[node].parent)
		if (!array_add(&drawing->path, node))
			return false;
	add_value(drawing, &drawing->nodes[leaf].own, drawing->weight, out);
	while (drawing->path.count) {
		const char *name = name_of(drawing, drawing->path.items[--drawing->path.count]);
		size_t start = out->size;

		columns_add(out, name, is_flat ? drawing->width - margin : SIZE_MAX);
		for (size_t i = start; !is_flat && i < out->size; i++)
			out->bytes[i] = out->bytes[i] == ';' ? ':' : out->bytes[i];
		buffer_char(out, is_flat || !drawing->path.count ? '\n' : ';');
		buffer_fill(out, ' ', is_flat && drawing->path.count ? margin : 0);
	}
	return true;
}

static struct tacho_error *list_stacks(struct drawing *drawing, struct sink *sink)
{
	for (uint32_t node = 0; node < drawing->merged.tree.nodes.count; node++) {
		const struct amount *own = &drawing->nodes[node].own;

		if (own->samples && !is_root(drawing, node) &&
		    percent(own->weight, drawing->weight) >= drawing->options->limit &&
		    !array_add(&drawing->leaves, node))
			return error_no_memory();
	}
	if (drawing->leaves.count)
		qsort_r(drawing->leaves.items, drawing->leaves.count, sizeof(uint32_t),
			compare_leaves, drawing);
	for (size_t i = 0; i < MIN(drawing->leaves.count, drawing->options->most ?: SIZE_MAX);
	     i++) {
		size_t start = sink->text.size;

		if (!add_stack(drawing, drawing->leaves.items[i], &sink->text))
			return error_no_memory();
		separated_guard(&sink->text, start, drawing->separator);
		TRY(sink_flush_if_full(sink));
	}
	return NULL;
}

static struct tacho_error *prepare(struct drawing *drawing, const struct section *section)
{
	const struct profile *profile = drawing->profile;
	const struct tree_options *options = drawing->options;

	if (!classes_init(&drawing->roots, profile, drawing->root_keys) ||
	    !classes_init(&drawing->functions, profile, BIT(SORT_FUNCTION)) ||
	    !classes_init(&drawing->listed, profile, 0))
		return error_no_memory();
	classes_follow_filter(&drawing->listed, profile);
	/* A little under the limit, so that rounding cuts off nothing that is shown. */
	struct merge_options merge = {
		.roots = &drawing->roots,
		.label_of_place = drawing->functions.of_place,
		.listed = drawing->listed.of_place,
		.is_inverted = options->is_inverted,
		.least = (uint64_t)((double)drawing->weight * options->limit / 101),
	};

	TRY(profile_merge(section, &merge, &drawing->merged));
	drawing->nodes = drawing->merged.tree.nodes.items;
	if (options->value != TREE_PERCENT)
		drawing->value_width =
			MAX(strlen(grouped(options->value == TREE_COUNT ? section->totals.samples
									: drawing->weight)
					   .text),
			    PERCENT_WIDTH);
	return tree_walk_init(&drawing->walk, &drawing->merged.tree, compare_weights, drawing)
		       ? NULL
		       : error_no_memory();
}

struct tacho_error *export_call_tree(const struct profile *profile, const struct section *section,
				     const struct sort_keys *keys,
				     const struct tree_options *options,
				     const struct table_style *style, struct sink *sink)
{
	const struct filter *filter = profile->source->options.filter;
	uint64_t in_nodes = BIT(SORT_FUNCTION) | BIT(SORT_FILE);
	scoped(drawing_deinit) struct drawing drawing = {
		.profile = profile,
		.keys = keys,
		.options = options,
		.root_keys = keys->set & BIT(SORT_FUNCTION) ? keys->set & ~in_nodes : keys->set,
		.weight = section->totals.whole_weight,
		.width = style->width,
		.separator = style->separator,
		.value_width = PERCENT_WIDTH,
	};
	bool is_graph = options->style == TREE_GRAPH || options->style == TREE_FRACTAL;
	bool starts_anywhere =
		filter->looks_at_callers && (filter->functions.count || filter->files.count);

	TRY(prepare(&drawing, section));
	buffer_printf(&sink->text, "\n%*s  ", (int)drawing.value_width,
		      options->is_inverted ? starts_anywhere ? "Total" : "Self"
		      : is_graph	   ? "Total"
					   : "Self");
	if (is_graph)
		buffer_printf(&sink->text, "Function, with its %s below it\n",
			      options->is_inverted ? "callers" : "callees");
	else
		buffer_printf(&sink->text, "Stack, from the %s function\n",
			      options->is_inverted ? "innermost" : "outermost");
	TRY((is_graph ? draw_graph : list_stacks)(&drawing, sink));
	return buffer_error(&drawing.name);
}
