/* A whole recording in memory, summed by stack. */
#include "profile/profile.h"

#include "base/scoped.h"
#include "event/event.h"

void profile_deinit(struct profile *profile)
{
	array_each(section, &profile->sections)
		tree_deinit(&section->tree);
	free(profile->sections.items);
	free(profile->section_of.items);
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

static bool descend_to_wait(struct sample_source *source, enum wait_kind kind, struct tree *tree,
			    uint32_t *node)
{
	const struct function *mark = function_table_add(
		&source->shared.functions, FUNCTION_WAIT, "",
		kind == WAIT_BLOCKED ? "[blocked]" : "[runnable]", NAMED_BY_ADDRESS);

	return mark && tree_descend(tree, node, mark->index);
}

static bool add_sample(struct profile *profile, struct sample_source *source,
		       const struct named_sample *sample)
{
	struct tree *tree = &profile->sections.items[profile->section_of.items[sample->event]].tree;
	enum wait_kind wait = sample_source_wait_kind(source, sample->event);
	uint64_t thread = thread_number(profile, sample->thread);
	uint32_t node = NO_NODE;

	if (!thread || !tree_descend(tree, &node, (uint32_t)(thread - 1)))
		return false;
	for (size_t i = sample->depth; i--;)
		if (!tree_descend(tree, &node, sample->frames[i].function->index))
			return false;
	if (wait && !descend_to_wait(source, wait, tree, &node))
		return false;
	tree->nodes.items[node].samples += sample->count;
	tree->nodes.items[node].weight += sample->record->sample.period;
	return true;
}

/* The section that the event joins, or else the next new one. */
static size_t section_for(const struct profile *profile, const struct described_event *event)
{
	const struct described_event *first = &profile->source->events.items[0]->described;

	array_each(section, &profile->sections)
		if (wait_kind_of(&event->attr) &&
		    (wait_kind_of(&section->event->attr) ||
		     (section->event == first && event_is_clock(&first->attr))))
			return (size_t)(section - profile->sections.items);
	return profile->sections.count;
}

/* Events may turn up with any sample. */
static bool place_new_events(struct profile *profile)
{
	const struct sample_source *source = profile->source;

	while (profile->section_of.count < source->events.count) {
		const struct merged_event *event = source->events.items[profile->section_of.count];
		size_t section =
			event->is_left_out ? NO_SECTION : section_for(profile, &event->described);

		if (!array_add(&profile->section_of, section) ||
		    (section == profile->sections.count &&
		     !array_add(&profile->sections,
				(struct section){ .event = &event->described })))
			return false;
	}
	return true;
}

static void add_totals(struct section *section, const struct sample_totals *totals,
		       enum wait_kind wait)
{
	section->totals.samples += totals->samples;
	section->totals.weight += totals->weight;
	section->totals.with_user_stack += totals->with_user_stack;
	section->totals.truncated += totals->truncated;
	section->totals.weight_without_frames += totals->weight_without_frames;
	section->totals.whole_samples += totals->whole_samples;
	section->totals.whole_weight += totals->whole_weight;
	section->waits += wait ? totals->samples : 0;
	if (wait == WAIT_BLOCKED) {
		section->has_blocked = true;
		section->blocked_time += totals->weight;
	} else if (wait == WAIT_RUNNABLE) {
		section->has_runnable = true;
		section->runnable_time += totals->weight;
	}
}

struct tacho_error *profile_load(struct profile *profile, struct sample_source *source)
{
	profile->source = source;
	for (const struct named_sample *sample;;) {
		TRY(sample_source_next(source, &sample));
		if (!place_new_events(profile))
			return error_no_memory();
		if (!sample)
			break;
		if (!add_sample(profile, source, sample))
			return error_no_memory();
	}
	for (size_t event = 0; event < profile->section_of.count; event++)
		if (profile->section_of.items[event] != NO_SECTION)
			add_totals(&profile->sections.items[profile->section_of.items[event]],
				   &source->events.items[event]->totals,
				   sample_source_wait_kind(source, event));
	return NULL;
}

/* A thread of the kernel's own has nothing else to show. */
static bool is_wait_of_program(const struct profile *profile, const struct tree *tree,
			       const struct tree_node *leaf)
{
	const struct tree_node *nodes = tree->nodes.items;

	if (profile_function(profile, leaf->label)->kind != FUNCTION_WAIT)
		return false;
	for (const struct tree_node *node = &nodes[leaf->parent]; node->parent != NO_NODE;
	     node = &nodes[node->parent])
		if (profile_function(profile, node->label)->kind != FUNCTION_KERNEL)
			return true;
	return false;
}

struct function_weight *profile_weigh_functions(const struct profile *profile,
						const struct section *section)
{
	const struct tree *tree = &section->tree;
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
		bool is_parked = is_wait_of_program(profile, tree, leaf);

		weights[leaf->label].self += leaf->weight;
		for (const struct tree_node *node = leaf; node->parent != NO_NODE;
		     node = &tree->nodes.items[node->parent]) {
			struct function_weight *weight = &weights[node->label];

			if (last_counted_for[node->label] == leaf)
				continue;
			last_counted_for[node->label] = leaf;
			weight->total += leaf->weight;
			if (is_parked && weight->function->kind == FUNCTION_KERNEL)
				weight->parked += leaf->weight;
		}
	}
	return weights;
}

struct tacho_error *profile_merge(const struct section *section, bool inverted, struct tree *out)
{
	const struct tree *tree = &section->tree;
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
