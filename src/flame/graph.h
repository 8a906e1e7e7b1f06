/* All that a flame graph shows: a profile, its timeline and perhaps an older profile. */
#pragma once

#include "flame/timeline.h"
#include "profile/difference.h"

#define NO_FUNCTION PLACE_AS_CALLER

/* A zeroed one is empty. It borrows from its sources. */
struct flame_graph {
	struct profile profiles[SIDE_COUNT];
	struct difference difference;
	bool has_old;
	struct timeline timeline; /* of the new side */
};

/* `old` may be NULL. Only a page needs `details`: threads by id, lines and the timeline. */
struct tacho_error *flame_graph_load(struct flame_graph *graph, struct sample_source *source,
				     struct sample_source *old, bool details);
void flame_graph_deinit(struct flame_graph *graph);

/* The functions that both sides are drawn with. */
const struct function_table *flame_graph_functions(const struct flame_graph *graph);
/* An index in those, or NO_FUNCTION if the place counts as its caller. */
uint32_t flame_graph_function_of(const struct flame_graph *graph, enum side side, uint32_t place);
/* The old section that one of the new side is compared with, or NULL. */
const struct section *flame_graph_partner(const struct flame_graph *graph,
					  const struct section *section);
/* False for a section without samples and, in a comparison, for one without a partner. */
bool flame_graph_shows(const struct flame_graph *graph, const struct section *section);
