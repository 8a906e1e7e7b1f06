/* What the file says of the events that were opened. */
#pragma once

#include "recorder/capture.h"

/* The events whose samples are stored, in their order, and then those of the waits. */
struct tacho_error *describe_capture(const struct capture *capture, struct description *out);
