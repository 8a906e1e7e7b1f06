/* What stands between the slashes of pmu/term=value,.../. */
#pragma once

#include "event/parser.h"

/*
 * Sets the event's attr, and its name, scale and unit if the terms say so. With a PMU, the type is
 * that PMU's unless a term names a generic event. Without one, only built-in terms are known.
 */
struct tacho_error *terms_apply(struct event *event, const struct pmu *pmu, const char *text,
				bool *is_named);
/* Puts a value into the bits that the PMU's format gives the term. */
struct tacho_error *term_set(struct perf_event_attr *attr, const struct pmu *pmu, const char *term,
			     uint64_t value);
