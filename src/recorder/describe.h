/* What the file says of the events that were opened. */
#pragma once

#include "recorder/capture.h"

/* The events whose samples are stored, in their order, and then those of the waits. */
struct tacho_error *describe_capture(const struct capture *capture, struct description *out);
/* Its parts. */
struct tacho_error *describe_run(const struct record_options *options, struct description *out);
struct tacho_error *describe_event(struct description *out, struct described_event event,
				   uint64_t id);
