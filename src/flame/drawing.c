/* One event's stacks merged for drawing. */
#include "flame/drawing.h"

#include "base/scoped.h"
#include "base/text.h"

void drawing_deinit(struct drawing *drawing)
{
	tree_deinit(&drawing->tree);
	free(drawing->boxes.items);
	free(drawing->has_namesake);
	map_deinit(&drawing->node_by_thread);
}

static bool descend(struct drawing *drawing, uint32_t *node, uint32_t label, struct box box)
{
	return tree_descend(&drawing->tree, node, label) &&
	       (*node < drawing->boxes.count || array_add(&drawing->boxes, box));
}

static bool descend_to_thread(struct drawing *drawing, uint32_t *node, const char *name)
{
	uint64_t key = hash_text(0, name);

	*node = 0;
	if (same_string(name, NO_THREAD_NAME))
		return true;
	while ((*node = (uint32_t)map_get(&drawing->node_by_thread, key).number) &&
	       !same_string(drawing->boxes.items[*node].name, name))
		key++;
	/* Functions count their labels from the bottom, and so threads from the top. */
	return *node || (descend(drawing, node, UINT32_MAX - (uint32_t)drawing->boxes.count,
				 (struct box){ .name = name }) &&
			 map_put_number(&drawing->node_by_thread, key, *node));
}

static bool descend_to_place(struct drawing *drawing, uint32_t *node,
			     const struct flame_graph *graph, enum side side, uint32_t place)
{
	uint32_t index = flame_graph_function_of(graph, side, place);

	if (index == NO_FUNCTION)
		return true;
	const struct function *function = flame_graph_functions(graph)->all.items[index];
	bool is_inlined = graph->profiles[side].places.items[place].is_inlined;

	if (!descend(drawing, node, index,
		     (struct box){
			     .name = function->name, .function = function, .is_inlined = true }))
		return false;
	drawing->boxes.items[*node].is_inlined &= is_inlined;
	return true;
}

static bool add_side(struct drawing *drawing, const struct flame_graph *graph, enum side side,
		     const struct tree *tree)
{
	scoped_memory uint32_t *merged = calloc(tree->nodes.count + 1, sizeof(*merged));

	for (size_t i = 0; merged && i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];

		merged[i] = node->parent == NO_NODE ? 0 : merged[node->parent];
		if (!(node->parent == NO_NODE
			      ? descend_to_thread(
					drawing, &merged[i],
					graph->profiles[side].origins.items[node->label].thread)
			      : descend_to_place(drawing, &merged[i], graph, side, node->label)))
			return false;
		amount_add(&drawing->boxes.items[merged[i]].sides[side], &node->own);
	}
	return merged;
}

static bool has_same_name(const void *entry, const void *wanted)
{
	const struct function *a = entry, *b = wanted;

	return same_string(a->name, b->name);
}

static bool find_namesakes(struct drawing *drawing, const struct function_table *functions)
{
	scoped(map_deinit) struct map first_by_name = { 0 };
	bool *marks = drawing->has_namesake = calloc(functions->all.count + 1, sizeof(*marks));

	for (size_t i = 0; marks && i < functions->all.count; i++) {
		const struct function *function = functions->all.items[i];
		uint64_t key = hash_text(0, function->name);
		const struct function *first =
			map_find(&first_by_name, &key, has_same_name, function);

		if (first)
			marks[i] = marks[first->index] = true;
		else if (!map_put(&first_by_name, key, (void *)function))
			return false;
	}
	return marks;
}

struct tacho_error *drawing_init(struct drawing *drawing, const struct flame_graph *graph,
				 const struct section *section)
{
	const struct section *old = flame_graph_partner(graph, section);
	uint32_t root = NO_NODE;

	if (!descend(drawing, &root, 0, (struct box){ .name = "all" }) ||
	    !add_side(drawing, graph, SIDE_NEW, &section->tree) ||
	    (old && !add_side(drawing, graph, SIDE_OLD, &old->tree)) ||
	    !find_namesakes(drawing, flame_graph_functions(graph)))
		return error_no_memory();
	struct box *boxes = drawing->boxes.items;

	for (size_t node = drawing->boxes.count; --node;)
		each_side(side)
			amount_add(&boxes[drawing->tree.nodes.items[node].parent].sides[side],
				   &boxes[node].sides[side]);
	return NULL;
}
