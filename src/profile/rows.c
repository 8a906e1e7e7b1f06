/* A section summed into the rows of a table. */
#include "profile/rows.h"

#define NO_ROW UINT32_MAX

struct node_state {
	uint32_t origin;
	uint32_t row;	 /* that it counts for */
	bool in_program; /* it or a caller is outside the kernel */
	uint64_t parked; /* with its descendants' */
	uint64_t above_main;
};

struct scales {
	const struct profile *profile;
	const struct tree *tree;
	struct rows *rows;
	struct map row_by_classes; /* the index, plus 1 */
	struct node_state *states;
	struct amount *sums;
	struct tree_walk walk;
};

static void scales_deinit(struct scales *scales)
{
	map_deinit(&scales->row_by_classes);
	free(scales->states);
	free(scales->sums);
	tree_walk_deinit(&scales->walk);
}

void rows_deinit(struct rows *rows)
{
	free(rows->items);
}

static bool find_row(struct scales *scales, struct node_state *state, uint32_t place)
{
	uint64_t key = (uint64_t)state->origin << 32 | place;
	uint64_t number = map_get(&scales->row_by_classes, key).number;

	state->row = (uint32_t)(number ? number - 1 : scales->rows->count);
	return number ||
	       (array_add(scales->rows, (struct row){ .origin = state->origin, .place = place }) &&
		map_put_number(&scales->row_by_classes, key, scales->rows->count));
}

static bool add_self(struct scales *scales, const struct classes *classes, size_t index)
{
	const struct tree_node *node = &scales->tree->nodes.items[index];
	struct node_state *state = &scales->states[index];

	if (node->parent == NO_NODE) {
		state->origin = classes->of_origin ? classes->of_origin[node->label] : 0;
		state->row = NO_ROW;
		return true;
	}
	const struct place *place = profile_place(scales->profile, node);
	uint32_t class = classes->of_place[node->label];

	*state = scales->states[node->parent];
	/* A thread of the kernel's own has nothing else to show, so it is never parked. */
	state->parked =
		place->function->kind == FUNCTION_WAIT && state->in_program ? node->own.weight : 0;
	state->in_program |= place->function->kind != FUNCTION_KERNEL;
	if (class == PLACE_UNLISTED)
		state->row = NO_ROW;
	else if (class != PLACE_AS_CALLER && !find_row(scales, state, class))
		return false;
	if (state->row != NO_ROW) {
		amount_add(&scales->rows->items[state->row].self, &node->own);
		scales->rows->items[state->row].is_called |= !place->is_inlined;
	}
	return true;
}

/* Also Rust's `crate::main`, which C's reaches through a dozen functions of the runtime. */
static bool is_main(const struct function *function)
{
	const char *scope_end = strrchr(function->name, ':');

	return !strcmp(scope_end ? scope_end + 1 : function->name, "main");
}

static bool find_callers_of_main(struct scales *scales)
{
	const struct profile *profile = scales->profile;
	scoped_memory bool *mains = calloc(profile->places.count + 1, sizeof(*mains));

	if (!mains)
		return false;
	for (size_t i = 0; i < profile->places.count; i++)
		mains[i] = is_main(profile->places.items[i].function);
	for (size_t i = scales->tree->nodes.count; i--;) {
		const struct tree_node *node = &scales->tree->nodes.items[i];

		if (node->parent != NO_NODE)
			scales->states[node->parent].above_main +=
				mains[node->label] ? scales->sums[i].weight
						   : scales->states[i].above_main;
	}
	return true;
}

/* A row's total is that of its outermost nodes: those that the walk enters while in no other. */
static bool add_totals(struct scales *scales)
{
	const struct tree_node *nodes = scales->tree->nodes.items;
	scoped_memory uint32_t *open = calloc(scales->rows->count + 1, sizeof(*open));
	uint32_t last = NO_NODE;

	for (uint32_t at = scales->walk.first_root; open && at != NO_NODE;
	     last = at, at = tree_walk_next(&scales->walk, at)) {
		const struct node_state *state = &scales->states[at];

		for (; last != nodes[at].parent; last = nodes[last].parent)
			if (scales->states[last].row != NO_ROW)
				open[scales->states[last].row]--;
		if (state->row == NO_ROW || open[state->row]++)
			continue;
		struct row *row = &scales->rows->items[state->row];

		amount_add(&row->total, &scales->sums[at]);
		row->above_main += state->above_main;
		if (profile_place(scales->profile, &nodes[at])->function->kind == FUNCTION_KERNEL)
			row->parked += state->parked;
	}
	return open;
}

struct tacho_error *profile_weigh(const struct profile *profile, const struct section *section,
				  const struct classes *classes, struct rows *out)
{
	const struct tree *tree = &section->tree;
	scoped(scales_deinit) struct scales scales = {
		.profile = profile,
		.tree = tree,
		.rows = out,
		.states = calloc(tree->nodes.count + 1, sizeof(*scales.states)),
		.sums = tree_sum(tree),
	};

	if (!scales.states || !scales.sums || !tree_walk_init(&scales.walk, tree, NULL, NULL))
		return error_no_memory();
	for (size_t i = 0; i < tree->nodes.count; i++)
		if (!add_self(&scales, classes, i))
			return error_no_memory();
	for (size_t i = tree->nodes.count; section->waits && i--;)
		if (tree->nodes.items[i].parent != NO_NODE)
			scales.states[tree->nodes.items[i].parent].parked +=
				scales.states[i].parked;
	return find_callers_of_main(&scales) && add_totals(&scales) ? NULL : error_no_memory();
}

void classes_follow_filter(struct classes *classes, const struct profile *profile)
{
	const struct filter *filter = profile->source->options.filter;

	for (size_t i = 0; filter->looks_at_callers && i < profile->places.count; i++)
		if (!filter_has_function(filter, profile->places.items[i].function))
			classes->of_place[i] = PLACE_UNLISTED;
}
