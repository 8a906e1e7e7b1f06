/* A flame graph as one HTML file. src/web/decode.js describes the data in it. */
#pragma once

#include "base/name_list.h"
#include "export/sink.h"
#include "flame/graph.h"
#include "symbol/source_file.h"

struct page_options {
	const char *title;
	const struct name_list *notices;
	const struct source_search *sources; /* NULL to leave source text out */
};

struct tacho_error *flame_write_page(const struct flame_graph *graph,
				     const struct page_options *options, struct sink *sink);

/* The parts of the data. The first adds JSON; the second, the numbers that follow it. */
struct tacho_error *page_add_description(const struct flame_graph *graph,
					 const struct page_options *options, struct buffer *out);
struct tacho_error *page_add_numbers(const struct flame_graph *graph, struct buffer *out);
/* Adds the JSON members `sources` and `placeSources`. */
struct tacho_error *page_add_sources(const struct flame_graph *graph,
				     const struct source_search *search, struct buffer *out);
/* Adds a name as a JSON string, with what is not printable spelled out as in other outputs. */
void page_add_text(struct buffer *out, const char *text);
