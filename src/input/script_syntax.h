/* Splits the lines that `perf script` prints into their fields. */
#pragma once

#include "input/script_layout.h"
#include "input/span.h"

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

bool script_parse_heading(struct span line, const struct script_layout *layout,
			  struct script_heading *out);
bool script_parse_frame(struct span line, struct script_frame *out);
/* Whether it has an address and then a name, whatever its indentation. */
bool script_is_like_frame(struct span line);
/* Likewise, and it has an offset or a file, as no other line does. */
bool script_is_surely_frame(struct span line);
/* The first address that is padded to its column, and what follows; empty if there is none. */
struct span script_from_padded_address(struct span line);
/* Whether it has only fields that follow a stack, such as registers. */
bool script_is_after_stack(struct span line);
/* Whether it is from perf's standard error. */
bool script_is_warning(struct span line);
/* The frame that a sample without a stack has on its heading; empty if there is none. */
struct span script_frame_of_heading(const struct script_heading *heading);
/* What -F +srcline puts below a frame. Leaves *number 0 if it names no line. */
bool script_parse_source(struct span line, bool is_unindented, struct span *file, uint32_t *number,
			 bool *is_inlined);
/* As "sched:sched_switch", and unlike "cycles:u". */
bool script_is_tracepoint(struct span event);
