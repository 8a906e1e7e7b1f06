/* `tacho report` in the browser. */
#pragma once

#include "export/report.h"
#include "symbol/source_file.h"

struct report_browser {
	const struct report_options *options;
	bool has_own_keys;
	struct source_search search;
	int end_signal; /* set to the one that ended it */
};

/* A profile without samples is printed to `sink` instead. */
struct tacho_error *report_browse(const struct source_options *input,
				  struct report_browser *browser, struct sink *sink);
