/* How some `perf script` text is laid out, which depends on its fields and on what it went through.
 */
#pragma once

#include <stdbool.h>

/* The field by which a heading is told from other text. Each is surer than the next. */
enum heading_anchor {
	ANCHOR_TIME,
	ANCHOR_EVENT,
	ANCHOR_NONE,
};

struct script_layout {
	enum heading_anchor anchor;
	bool is_unindented;   /* frames start at the margin, as after pasting */
	bool is_unpadded;     /* so no width tells what a number is */
	bool has_no_stacks;   /* without an anchor: each line is a sample */
	bool has_no_headings; /* only frames, and blank lines between the stacks */
};
