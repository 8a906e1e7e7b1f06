/* A function's source lines and instructions as text, with their shares. */
#pragma once

#include "export/sink.h"
#include "input/samples.h"
#include "profile/hot_spots.h"
#include "symbol/source_file.h"

/* All the colours that it has. The browser reads them back. */
#define ANSI_RED "\033[31m"
#define ANSI_GREEN "\033[32m"
#define ANSI_BOLD "\033[1m"
#define ANSI_DIM "\033[2m"
#define ANSI_PLAIN "\033[0m"

struct annotation_options {
	bool without_source, without_code;
	bool shows_all; /* cold stretches too */
	bool shows_counts, has_colour, wants_intel;
	bool shares_are_global; /* of the event, and not of the function */
	bool shares_are_of_samples;
	struct source_search search;
};

/* `function` comes from hot_spots_of(). What cannot be shown is explained in a notice. */
struct tacho_error *export_annotation(const struct sample_source *source,
				      const struct spot *function,
				      const struct annotation_options *options, struct sink *sink);
