/* Names, frames and stacks as `script` prints them. What keeps coming is formatted once. */
#pragma once

#include "export/script_fields.h"
#include "input/input.h"

/* Zero all but the options to start. */
struct frame_texts {
	const struct script_options *options;
	struct map names; /* by the address of the original */
	struct kept_frame *frames;
	struct kept_stack *stacks;
	struct buffer texts; /* of both */
};

void frame_texts_deinit(struct frame_texts *texts);

/* A name that lives as long as the source: made harmless and padded, or quoted for JSON. */
void add_name(struct frame_texts *texts, struct buffer *out, const char *name, size_t width);
/* "function+0x1f", with the offset if the fields have it. */
void add_function(struct frame_texts *texts, struct buffer *out, const struct frame *frame,
		  uint32_t fields);
/* "(path)" */
void add_binary(struct frame_texts *texts, struct buffer *out, const struct frame *frame);
/* A frame in a sample's heading, or a JSON object. */
void add_lone_frame(struct frame_texts *texts, struct buffer *out, const struct frame *frame,
		    uint32_t fields);
/* A line for each frame, or JSON objects with commas between them. */
void add_stack(struct frame_texts *texts, struct buffer *out, const struct named_sample *sample,
	       uint32_t fields);
