/* What the PMUs of arm64 call the generic events. */
#pragma once

#include "event/event.h"
#include "system/pmu.h"

/*
 * The config of the PMU's own event for a generic one; false if sysfs lists none. Before Linux 6.6
 * an arm64 kernel has no other way to say which core type is meant.
 */
bool arm_event_find(const struct perf_event_attr *generic, const struct pmu *pmu, uint64_t *config);
