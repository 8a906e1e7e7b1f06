/* All that a flame graph shows. */
#include "flame/graph.h"

/* Also those of which the filter leaves nothing. */
static bool place_inputs(struct flame_graph *graph)
{
	const struct sample_source *source = graph->profiles[SIDE_NEW].source;

	for (size_t i = minus(graph->timeline.inputs.count, 1); i < source->opened; i++)
		if (!timeline_place(&graph->timeline, i,
				    i < source->spans.count ? source->spans.items[i]
							    : input_span(source->current)))
			return false;
	return true;
}

static bool note_moment(void *observer, const struct named_sample *sample, size_t section,
			uint32_t node)
{
	struct flame_graph *graph = observer;
	const struct perf_event_attr *attr = &sample->own_event->attr;
	uint64_t weight = sample->record->sample.period;
	uint64_t end = attr->sample_type & PERF_SAMPLE_TIME ? sample->record->time
							    : input_span(sample->input).first;

	if (graph->timeline.inputs.count < graph->profiles[SIDE_NEW].source->opened &&
	    !place_inputs(graph))
		return false;
	return timeline_add(&graph->timeline,
			    (struct time_span){ minus(end, wait_kind_of(attr) ? weight : 0), end },
			    (struct moment){ 0, (uint32_t)section, node, sample->count, weight });
}

struct tacho_error *flame_graph_load(struct flame_graph *graph, struct sample_source *source,
				     struct sample_source *old, bool details)
{
	struct profile *new = &graph->profiles[SIDE_NEW];

	if (details)
		*new = (struct profile){ .keys = BIT(SORT_TID) | KEYS_OF_SOURCE,
					 .observe = note_moment,
					 .observer = graph };
	if (old)
		share_folded_scale(&source->shared, &old->shared);
	TRY(profile_load(new, source));
	if (!place_inputs(graph))
		return error_no_memory();
	timeline_finish(&graph->timeline);
	if (!source->totals.all.samples)
		return error_advise(
			error_new(ENODATA, "there are no samples %s",
				  source->seen ? "that match the filters" : "to draw"),
			source->seen ? "loosen the filters; `tacho report` lists the names"
				     : "record a longer run, or sample more often with -F or -c");
	if (!old)
		return NULL;
	graph->has_old = true;
	TRY(profile_load(&graph->profiles[SIDE_OLD], old));
	return difference_init(&graph->difference, &graph->profiles[SIDE_OLD], new,
			       &(struct filter){ 0 }, source->options.notices);
}

void flame_graph_deinit(struct flame_graph *graph)
{
	difference_deinit(&graph->difference);
	each_side(side)
		profile_deinit(&graph->profiles[side]);
	timeline_deinit(&graph->timeline);
}

const struct function_table *flame_graph_functions(const struct flame_graph *graph)
{
	return graph->has_old ? &graph->difference.matching.functions
			      : &graph->profiles[SIDE_NEW].source->shared.functions;
}

uint32_t flame_graph_function_of(const struct flame_graph *graph, enum side side, uint32_t place)
{
	return graph->has_old ? graph->difference.matching.function_of_place[side][place]
			      : graph->profiles[side].places.items[place].function->index;
}

const struct section *flame_graph_partner(const struct flame_graph *graph,
					  const struct section *section)
{
	array_each(event, &graph->difference.events)
		if (event->sections[SIDE_NEW] == section)
			return event->sections[SIDE_OLD];
	return NULL;
}

bool flame_graph_shows(const struct flame_graph *graph, const struct section *section)
{
	return section->totals.samples && (!graph->has_old || flame_graph_partner(graph, section));
}
