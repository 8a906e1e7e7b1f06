/* The two faces of `tacho top`: tables of text, and the browser. */
#pragma once

#include "cli/top_notices.h"
#include "export/report.h"
#include "live/live.h"

struct top {
	struct record_options recording;
	struct live_options live; /* without its callbacks */
	struct report_options table;
	struct top_notices notices;
};

/* Each runs the recording to its end. */
struct tacho_error *top_print(struct top *top, struct record_summary *summary);
struct tacho_error *top_browse(struct top *top, struct record_summary *summary);
