/* The report as text: for each section a table of functions and, if asked for, a call tree. */
#pragma once

#include "export/sink.h"
#include "profile/profile.h"

enum report_tree {
	REPORT_NO_TREE,
	REPORT_CALLERS_FIRST,
	REPORT_CALLEES_FIRST,
};

struct report_options {
	enum report_tree tree;
	/* The least percentage that is shown. A negative one asks for a short table. */
	double table_limit, tree_limit;
	size_t width;
};

struct tacho_error *export_report(const struct profile *profile,
				  const struct report_options *options, struct sink *sink);
