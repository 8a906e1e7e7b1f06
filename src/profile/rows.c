/* A section summed into the rows of a table. */
#include "profile/rows.h"

#include "base/dense.h"

#define NO_ROW UINT32_MAX

struct node_state {
	uint32_t origin;
	uint32_t row;	 /* that it counts for */
	bool in_program; /* it or a caller is outside the kernel */
	uint64_t parked; /* with its descendants' */
	uint64_t above_main;
};

struct weighing {
	const struct profile *profile;
	const struct tree *tree;
	struct rows *rows;
	struct map row_by_classes; /* the index, plus 1 */
	struct node_state *states;
	struct amount *sums;
	struct tree_walk walk;
};

static void weighing_deinit(struct weighing *weighing)
{
	map_deinit(&weighing->row_by_classes);
	free(weighing->states);
	free(weighing->sums);
	tree_walk_deinit(&weighing->walk);
}

void rows_deinit(struct rows *rows)
{
	free(rows->items);
}

static bool find_row(struct weighing *weighing, struct node_state *state, uint32_t place)
{
	uint64_t key = (uint64_t)state->origin << 32 | place;
	uint64_t number = map_get(&weighing->row_by_classes, key).number;

	state->row = (uint32_t)(number ? number - 1 : weighing->rows->count);
	return number || (array_add(weighing->rows,
				    (struct row){ .origin = state->origin, .place = place }) &&
			  map_put_number(&weighing->row_by_classes, key, weighing->rows->count));
}

static bool add_self(struct weighing *weighing, const struct classes *classes, size_t index)
{
	const struct tree_node *node = &weighing->tree->nodes.items[index];
	struct node_state *state = &weighing->states[index];

	if (node->parent == NO_NODE) {
		state->origin = classes->of_origin ? classes->of_origin[node->label] : 0;
		state->row = NO_ROW;
		return true;
	}
	const struct place *place = profile_place(weighing->profile, node);
	uint32_t class = classes->of_place[node->label];

	*state = weighing->states[node->parent];
	/* A thread of the kernel's own has nothing else to show, so it is never parked. */
	state->parked =
		place->function->kind == FUNCTION_WAIT && state->in_program ? node->own.weight : 0;
	state->in_program |= place->function->kind != FUNCTION_KERNEL;
	if (class == PLACE_UNLISTED)
		state->row = NO_ROW;
	else if (class != PLACE_AS_CALLER && !find_row(weighing, state, class))
		return false;
	if (state->row != NO_ROW) {
		amount_add(&weighing->rows->items[state->row].self, &node->own);
		weighing->rows->items[state->row].is_called |= !place->is_inlined;
	}
	return true;
}

/* Also Rust's `crate::main`, which C's reaches through a dozen functions of the runtime. */
static bool is_main(const struct function *function)
{
	const char *scope_end = strrchr(function->name, ':');

	return !strcmp(scope_end ? scope_end + 1 : function->name, "main");
}

static bool find_callers_of_main(struct weighing *weighing)
{
	const struct profile *profile = weighing->profile;
	scoped_memory bool *mains = calloc(profile->places.count + 1, sizeof(*mains));

	if (!mains)
		return false;
	for (size_t i = 0; i < profile->places.count; i++)
		mains[i] = is_main(profile->places.items[i].function);
	for (size_t i = weighing->tree->nodes.count; i--;) {
		const struct tree_node *node = &weighing->tree->nodes.items[i];

		if (node->parent != NO_NODE)
			weighing->states[node->parent].above_main +=
				mains[node->label] ? weighing->sums[i].weight
						   : weighing->states[i].above_main;
	}
	return true;
}

/* A row's total is that of its outermost nodes: those that the walk enters while in no other. */
static bool add_totals(struct weighing *weighing)
{
	const struct tree_node *nodes = weighing->tree->nodes.items;
	scoped_memory uint32_t *open = calloc(weighing->rows->count + 1, sizeof(*open));
	uint32_t last = NO_NODE;

	for (uint32_t at = weighing->walk.first_root; open && at != NO_NODE;
	     last = at, at = tree_walk_next(&weighing->walk, at)) {
		const struct node_state *state = &weighing->states[at];

		for (; last != nodes[at].parent; last = nodes[last].parent)
			if (weighing->states[last].row != NO_ROW)
				open[weighing->states[last].row]--;
		if (state->row == NO_ROW || open[state->row]++)
			continue;
		struct row *row = &weighing->rows->items[state->row];

		amount_add(&row->total, &weighing->sums[at]);
		row->above_main += state->above_main;
		if (profile_place(weighing->profile, &nodes[at])->function->kind == FUNCTION_KERNEL)
			row->parked += state->parked;
	}
	return open;
}

struct tacho_error *profile_weigh(const struct profile *profile, const struct section *section,
				  const struct classes *classes, struct rows *out)
{
	const struct tree *tree = &section->tree;
	scoped(weighing_deinit) struct weighing weighing = {
		.profile = profile,
		.tree = tree,
		.rows = out,
		.states = calloc_dense(tree->nodes.count + 1, sizeof(*weighing.states)),
		.sums = tree_sum(tree),
	};

	if (!weighing.states || !weighing.sums || !tree_walk_init(&weighing.walk, tree, NULL, NULL))
		return error_no_memory();
	for (size_t i = 0; i < tree->nodes.count; i++)
		if (!add_self(&weighing, classes, i))
			return error_no_memory();
	for (size_t i = tree->nodes.count; section->waits && i--;)
		if (tree->nodes.items[i].parent != NO_NODE)
			weighing.states[tree->nodes.items[i].parent].parked +=
				weighing.states[i].parked;
	return find_callers_of_main(&weighing) && add_totals(&weighing) ? NULL : error_no_memory();
}

void classes_follow_filter(struct classes *classes, const struct profile *profile)
{
	const struct filter *filter = profile->source->options.filter;

	for (size_t i = 0; filter->looks_at_callers && i < profile->places.count; i++)
		if (!filter_has_function(filter, profile->places.items[i].function))
			classes->of_place[i] = PLACE_UNLISTED;
}
