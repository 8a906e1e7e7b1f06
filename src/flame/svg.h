/* A flame graph as a picture for documents: no script, and names as tooltips. */
#pragma once

#include "base/name_list.h"
#include "export/sink.h"
#include "flame/graph.h"

/* Draws the first event, with its limits and the `warnings`. */
struct tacho_error *flame_write_svg(const struct flame_graph *graph, const char *title,
				    const struct name_list *warnings, const struct notices *notices,
				    struct sink *sink);
