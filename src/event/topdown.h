/*
 * Intel's top-down events. From Ice Lake on they are no counters but shares of the event `slots`,
 * and the kernel opens them only in a group that it leads.
 */
#pragma once

#include "event/event.h"
#include "system/pmu.h"

/* Whether the attr, opened on that PMU, is such a share. */
bool topdown_needs_slots(const struct perf_event_attr *attr, const struct pmu *pmu);

/*
 * Gives those from `first` on such a group, adding `slots` where the list lacks it. That moves
 * events. If `places` is not NULL, it gets an array of the new index of each, for the caller to
 * free.
 */
struct tacho_error *topdown_group(struct tacho_events *events, size_t first, size_t **places);
