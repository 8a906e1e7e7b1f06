/* A flame graph as a picture for documents: no script, and names as tooltips. */
#pragma once

#include "export/sink.h"
#include "flame/graph.h"

/* Draws the first event. `title` may be NULL. */
struct tacho_error *flame_write_svg(const struct flame_graph *graph, const char *title,
				    const struct notices *notices, struct sink *sink);
