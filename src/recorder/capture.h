/* The kernel's side of a recording: the events and rings of one process tree on every CPU. */
#pragma once

#include "base/map.h"
#include "recorder/plan.h"
#include "recorder/recorder.h"
#include "recording/description.h"
#include "ring/ring_set.h"

/* A zeroed one can be closed. */
struct capture {
	struct event_set samples, sideband;
	struct ring_set sample_rings, sideband_rings;
	struct ring_plan plan;
	bool is_event_driven; /* so the rate has no bound */
	struct map event_by_id;
};

/* The events start counting when `pid` calls exec. Every fallback gets a notice. */
struct tacho_error *capture_open(struct capture *capture, const struct record_options *options,
				 int pid);
struct tacho_error *capture_stop(struct capture *capture);
void capture_close(struct capture *capture);

/* Adds the events as the file will have them. */
struct tacho_error *capture_describe(const struct capture *capture,
				     struct description *description);
const struct perf_event_attr *capture_attr_of(const struct capture *capture,
					      const struct perf_event_header *record);
