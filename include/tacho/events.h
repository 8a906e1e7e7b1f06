/* Lists of events, written in perf's syntax. Any number of threads may read a list at once. */
#ifndef TACHO_EVENTS_H
#define TACHO_EVENTS_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <tacho/error.h>

struct tacho_events;

/*
 * Makes a list from text such as "{cycles,instructions}:u,page-faults", or an empty one from NULL.
 * Here and elsewhere, *out is NULL after a failure.
 */
TACHO_API struct tacho_error *tacho_events_parse(const char *text, struct tacho_events **out);
TACHO_API void tacho_events_free(struct tacho_events *events);

/* These append, and leave the list as it was if they fail. attr->size must be set. */
TACHO_API struct tacho_error *tacho_events_add(struct tacho_events *events, const char *text);
TACHO_API struct tacho_error *tacho_events_add_attr(struct tacho_events *events, const char *name,
						    const struct perf_event_attr *attr);
/* Gives a tracepoint a filter such as "fd == 1", which the kernel checks on opening; NULL for none.
 */
TACHO_API struct tacho_error *tacho_events_set_filter(struct tacho_events *events, size_t event,
						      const char *filter);

/* Events are numbered from 0 in the order written. A pattern gives one for each match. */
TACHO_API size_t tacho_events_count(const struct tacho_events *events);
/* Past the end these give NULL or 0. Pointers are valid until the list changes. */
TACHO_API const char *tacho_events_name(const struct tacho_events *events, size_t event);
TACHO_API const struct perf_event_attr *tacho_events_attr(const struct tacho_events *events,
							  size_t event);
/* A count times the scale is in this unit; "" for a plain number. */
TACHO_API const char *tacho_events_unit(const struct tacho_events *events, size_t event);
TACHO_API double tacho_events_scale(const struct tacho_events *events, size_t event);

#endif
