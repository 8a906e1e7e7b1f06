/* A whole recording in memory, summed by stack. */
#include "profile/profile.h"

#include "base/scoped.h"

void profile_deinit(struct profile *profile)
{
	array_each(tree, &profile->trees)
		tree_deinit(tree);
	free(profile->trees.items);
	free(profile->threads.items);
	map_deinit(&profile->thread_numbers);
}

/* The thread name's index plus 1; 0 when out of memory. */
static uint64_t thread_number(struct profile *profile, const char *name)
{
	uint64_t number = map_get(&profile->thread_numbers, (uintptr_t)name).number;

	if (number)
		return number;
	if (!array_add(&profile->threads, name) ||
	    !map_put_number(&profile->thread_numbers, (uintptr_t)name, profile->threads.count))
		return 0;
	return profile->threads.count;
}

static bool add_sample(struct profile *profile, const struct named_sample *sample)
{
	struct tree *tree = &profile->trees.items[sample->event];
	uint64_t thread = thread_number(profile, sample->thread);
	uint32_t node = NO_NODE;

	if (!thread || !tree_descend(tree, &node, (uint32_t)(thread - 1)))
		return false;
	for (size_t i = sample->depth; i--;)
		if (!tree_descend(tree, &node, sample->frames[i].function->index))
			return false;
	tree->nodes.items[node].samples++;
	tree->nodes.items[node].weight += sample->record->sample.period;
	return true;
}

struct tacho_error *profile_load(struct profile *profile, struct sample_source *source)
{
	profile->source = source;
	while (profile->trees.count < sample_source_description(source)->events.count)
		if (!array_add(&profile->trees, (struct tree){ 0 }))
			return error_no_memory();
	for (const struct named_sample *sample;;) {
		TRY(sample_source_next(source, &sample));
		if (!sample)
			return NULL;
		if (!add_sample(profile, sample))
			return error_no_memory();
	}
}

struct function_weight *profile_weigh_functions(const struct profile *profile, size_t event)
{
	const struct tree *tree = &profile->trees.items[event];
	size_t count = profile_function_count(profile);
	struct function_weight *weights = calloc(count + 1, sizeof(*weights));
	scoped_memory const struct tree_node **last_counted_for =
		calloc(count + 1, sizeof(*last_counted_for));

	if (!weights || !last_counted_for) {
		free(weights);
		return NULL;
	}
	for (uint32_t i = 0; i < count; i++)
		weights[i].function = profile_function(profile, i);
	array_each(leaf, &tree->nodes) {
		if (!leaf->samples || leaf->parent == NO_NODE)
			continue;
		weights[leaf->label].self += leaf->weight;
		for (const struct tree_node *node = leaf; node->parent != NO_NODE;
		     node = &tree->nodes.items[node->parent]) {
			if (last_counted_for[node->label] != leaf)
				weights[node->label].total += leaf->weight;
			last_counted_for[node->label] = leaf;
		}
	}
	return weights;
}

struct tacho_error *profile_merge(const struct profile *profile, size_t event, bool inverted,
				  struct tree *out)
{
	const struct tree *tree = &profile->trees.items[event];
	ARRAY(uint32_t) stack = { 0 };
	uint32_t root = NO_NODE;
	bool ok = tree_descend(out, &root, 0);

	array_each(leaf, &tree->nodes) {
		uint32_t merged = root;

		stack.count = 0;
		for (const struct tree_node *node = leaf;
		     ok && leaf->samples && node->parent != NO_NODE;
		     node = &tree->nodes.items[node->parent])
			ok = array_add(&stack, node->label);
		for (size_t i = 0; ok && i < stack.count; i++) {
			ok = tree_descend(out, &merged,
					  stack.items[inverted ? i : stack.count - 1 - i]);
			if (ok)
				out->nodes.items[merged].weight += leaf->weight;
		}
	}
	free(stack.items);
	return ok ? NULL : error_no_memory();
}
