/* A difference between two profiles, as tables and for scripts. */
#pragma once

#include "export/sink.h"
#include "profile/difference.h"

struct diff_options {
	/* The least share on either side that is listed. A negative one asks for short tables. */
	double limit;
	size_t width;
};

/* Both reorder the functions. */
struct tacho_error *export_diff(struct difference *difference, const struct diff_options *options,
				struct sink *sink);
struct tacho_error *export_diff_json(struct difference *difference,
				     const struct diff_options *options, struct sink *sink);
