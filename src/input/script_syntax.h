/* Splits the lines that `perf script` prints into their fields. */
#pragma once

#include "input/span.h"

/* The field by which a heading is told from other text. Each is surer than the next. */
enum heading_anchor {
	ANCHOR_TIME,
	ANCHOR_EVENT,
	ANCHOR_NONE,
};

/* The line that starts a sample. What it lacks is empty or zero. */
struct script_heading {
	uint64_t fields; /* PERF_SAMPLE_TID, _CPU, _TIME and _PERIOD */
	struct span thread, event, rest;
	uint32_t pid, tid, cpu;
	uint64_t time, period;
};

struct script_frame {
	uint64_t address, offset;
	struct span symbol, file;
	bool is_inlined;
};

bool script_parse_heading(struct span line, enum heading_anchor anchor, struct script_heading *out);
bool script_parse_frame(struct span line, struct script_frame *out);
/* The frame that a sample without a stack has on its heading; empty if there is none. */
struct span script_frame_of_heading(const struct script_heading *heading);
/* What -F +srcline puts below a frame. Leaves *number 0 if it names no line. */
bool script_parse_source(struct span line, struct span *file, uint32_t *number, bool *is_inlined);
/* As "sched:sched_switch", and unlike "cycles:u". */
bool script_is_tracepoint(struct span event);
