/* What the recorder asks of the kernel for each event, and what it then says in the file. */
#pragma once

#include "event/open.h"
#include "recorder/plan.h"
#include "recorder/recorder.h"
#include "system/allowance.h"

/* Fills `out` with the options' events, set up for sampling. */
struct tacho_error *attrs_choose(const struct record_options *options,
				 const struct allowance *allowance, struct tacho_events *out);
struct tacho_error *attrs_choose_sideband(struct tacho_events *out);
struct tacho_error *attrs_replace_by_clock(struct event *event);
void attrs_apply_plan(struct tacho_events *events, const struct ring_plan *plan);
/* Samples a second on a busy CPU; 0 if that depends on how often an event happens. */
uint64_t attrs_sample_rate(const struct tacho_events *events);
/* The first event of the file stands in for the side-band event, given as `sideband`. */
struct perf_event_attr attrs_as_stored(const struct perf_event_attr *opened,
				       const struct perf_event_attr *sideband);
