/* The formats of a recording's tracepoints, without which perf refuses the file. */
#pragma once

#include "recording/description.h"

/*
 * Sets description->tracing_data from this machine's tracefs, unless no event is a tracepoint.
 * Probes must still be planted.
 */
struct tacho_error *tracing_data_add(struct description *description);
