/* The event names that mean the same on every machine. */
#pragma once

#include "base/name_list.h"
#include "base/suggest.h"
#include "event/event.h"

/* Sets the type and config. Case does not matter. */
bool generic_event_find(const char *name, struct perf_event_attr *attr);
/* NULL if the attr is no generic event. */
const char *generic_event_name(const struct perf_event_attr *attr);
void generic_event_suggest(struct suggestion *suggestion);
/* Appends the names of PERF_TYPE_HARDWARE or PERF_TYPE_SOFTWARE. */
void generic_event_list(uint32_t type, struct name_list *out);
/* The other spelling of a listed name, or NULL. */
const char *generic_event_alias(const char *name);
