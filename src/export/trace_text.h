/* Tracepoints by their print formats. They are formatted in batches, and then put into the text. */
#pragma once

#include "export/trace_child.h"
#include "input/input.h"

struct trace_gap {
	size_t text_offset, request_offset;
};

struct trace_batch {
	ARRAY(struct trace_gap) gaps;
	struct buffer requests;
};

/* Zero all but `notices` to start. */
struct trace_text {
	const struct notices *notices;
	struct trace_formats formats;
	struct map unusable; /* formats, by their index */
	struct trace_child child;
	struct trace_batch next, asked; /* the child works on the second */
	struct buffer held;		/* the text that the gaps of `asked` are in */
	struct buffer answers, filled;
};

/* Replaces the formats. There must be no gaps. */
struct tacho_error *trace_text_load(struct trace_text *trace, const struct buffer *tracing_data);
void trace_text_deinit(struct trace_text *trace);

/* For the input's current sample: adds its payload to `out`, or notes a gap there. */
struct tacho_error *trace_text_add(struct trace_text *trace, struct buffer *out,
				   struct input *input, const struct named_sample *sample);
/*
 * One of these must come before `out` is written or shortened. The first holds back text that has
 * gaps, and gives that of the call before in its place. The second waits until `out` has it all.
 */
struct tacho_error *trace_text_exchange(struct trace_text *trace, struct buffer *out);
struct tacho_error *trace_text_fill_gaps(struct trace_text *trace, struct buffer *out);
