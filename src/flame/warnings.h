/* What a reader of the graph must know before trusting it: the profile's limits, and the notices.
 */
#pragma once

#include "base/name_list.h"
#include "flame/graph.h"

/* These append printable lines, each with its line break. */
void warnings_add_limits(const struct flame_graph *graph, const struct section *section,
			 struct buffer *out);
/* But for those that the limits repeat. */
void warnings_add_notices(const struct flame_graph *graph, const struct name_list *notices,
			  struct buffer *out);
