/* The page's trees and timeline, as columns of numbers, which deflate well. */
#include "flame/page.h"

#include <math.h>

#include "base/scoped.h"

enum {
	MOST_EXACT_MOMENTS = 250000,
	KEPT_BITS = 7
};

static void add_tree(const struct tree *tree, struct buffer *out)
{
	buffer_uleb(out, tree->nodes.count);
	for (size_t i = 0; i < tree->nodes.count; i++) {
		uint32_t parent = tree->nodes.items[i].parent;

		buffer_uleb(out, parent == NO_NODE ? 0 : i - parent);
	}
	array_each(node, &tree->nodes)
		buffer_uleb(out, node->label);
}

struct remainder {
	uint64_t samples; /* of a stack, still to be written */
	uint64_t owed;	  /* by the rounding so far */
};

/*
 * The periods of a hardware event are noise to deflate, and would be most of a large page. What a
 * moment loses goes to the next of its stack, so the sum of each stack stays exact.
 */
static uint64_t round_weight(const struct moment *moment, struct remainder *rest)
{
	uint64_t wanted = moment->weight + rest->owed;
	unsigned bits = wanted ? 64 - (unsigned)__builtin_clzll(wanted) : 0;

	rest->samples -= moment->samples;
	rest->owed = rest->samples && bits > KEPT_BITS ? wanted % BIT(bits - KEPT_BITS) : 0;
	return wanted - rest->owed;
}

static bool has_one_period(const struct moment *moments, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (moments[i].weight / MAX(moments[i].samples, 1U) !=
		    moments[0].weight / MAX(moments[0].samples, 1U))
			return false;
	return true;
}

static struct tacho_error *add_weights(const struct section *section, const struct moment *moments,
				       size_t count, struct buffer *out)
{
	bool rounds = count > MOST_EXACT_MOMENTS && !has_one_period(moments, count);
	size_t nodes = rounds ? section->tree.nodes.count : 0;
	scoped_memory struct remainder *rests = calloc(nodes + 1, sizeof(*rests));
	scoped_buffer shifts = { 0 };

	if (!rests)
		return error_no_memory();
	for (size_t i = 0; i < nodes; i++)
		rests[i].samples = section->tree.nodes.items[i].own.samples;
	for (const struct moment *moment = moments; moment < moments + count; moment++) {
		uint64_t weight =
			rounds ? round_weight(moment, &rests[moment->node]) : moment->weight;
		unsigned shift = weight ? (unsigned)__builtin_ctzll(weight) : 0;

		buffer_uleb(out, weight >> shift);
		buffer_u8(&shifts, (uint8_t)shift);
	}
	buffer_add(out, shifts.bytes, shifts.size);
	return buffer_error(&shifts);
}

static struct tacho_error *add_moments(const struct timeline *timeline,
				       const struct section *section, const struct moment *moments,
				       size_t count, struct buffer *out)
{
	uint64_t first_slot = timeline->first_time >> timeline->shift;

	buffer_uleb(out, count);
	for (size_t i = 0; i < count; i++)
		buffer_uleb(out, moments[i].slot - (i ? moments[i - 1].slot : first_slot));
	for (size_t i = 0; i < count; i++)
		buffer_uleb(out, moments[i].node - (i && moments[i - 1].slot == moments[i].slot
							    ? moments[i - 1].node
							    : 0));
	for (size_t i = 0; i < count; i++)
		buffer_uleb(out, moments[i].samples);
	return add_weights(section, moments, count, out);
}

/* Times its weight, this gives a stack's sum of squares, which may not fit 64 bits. */
static void add_typical_weights(const struct tree *tree, struct buffer *out)
{
	array_each(node, &tree->nodes)
		buffer_uleb(out, (uint64_t)fmin(round(node->own.squares /
						      (double)MAX(node->own.weight, 1U)),
						0x1p63));
}

static void add_old_side(const struct section *old, const struct section *new, struct buffer *out)
{
	add_tree(&old->tree, out);
	array_each(node, &old->tree.nodes)
		buffer_uleb(out, node->own.samples);
	array_each(node, &old->tree.nodes)
		buffer_uleb(out, node->own.weight);
	add_typical_weights(&old->tree, out);
	add_typical_weights(&new->tree, out);
}

struct tacho_error *page_add_numbers(const struct flame_graph *graph, struct buffer *out)
{
	const struct profile *profile = &graph->profiles[SIDE_NEW];
	const struct timeline *timeline = &graph->timeline;
	size_t start = 0;

	for (uint32_t index = 0; index < profile->sections.count; index++) {
		const struct section *section = &profile->sections.items[index];
		size_t end = count_up_to(timeline->moments.items, timeline->moments.count, section,
					 index);

		if (flame_graph_shows(graph, section)) {
			add_tree(&section->tree, out);
			TRY(add_moments(timeline, section, timeline->moments.items + start,
					end - start, out));
			if (graph->has_old)
				add_old_side(flame_graph_partner(graph, section), section, out);
		}
		start = end;
	}
	return NULL;
}
