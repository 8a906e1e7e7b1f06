/* The kernel's side of a recording: the events and rings of one process tree on every CPU. */
#pragma once

#include "base/map.h"
#include "recorder/plan.h"
#include "recorder/recorder.h"
#include "recording/description.h"
#include "ring/ring.h"

struct cpu_capture {
	int cpu;
	ARRAY(int) fds; /* one for each event; the first has the ring */
	int sideband_fd;
	struct ring samples, sideband;
};

/* A zeroed one can be closed. */
struct capture {
	struct tacho_events *events;
	struct event sideband_event;
	struct ring_plan plan;
	bool is_event_driven; /* so the rate has no bound */
	ARRAY(struct cpu_capture) cpus;
	struct map event_by_id;
};

/* The events start counting when `pid` calls exec. Every fallback gets a notice. */
struct tacho_error *capture_open(struct capture *capture, const struct record_options *options,
				 int pid);
void capture_stop(struct capture *capture);
void capture_close(struct capture *capture);

/* Adds the events as the file will have them. */
struct tacho_error *capture_describe(const struct capture *capture,
				     struct description *description);
const struct perf_event_attr *capture_attr_of(const struct capture *capture,
					      const struct perf_event_header *record);
/* The kernel's own totals, which include what it had no chance to report; 0 before Linux 6.0. */
uint64_t capture_samples_lost(const struct capture *capture);
uint64_t capture_sideband_lost(const struct capture *capture);
