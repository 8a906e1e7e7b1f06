/* The generic cache events, whose names join a cache, an operation and a result. */
#pragma once

#include "base/name_list.h"
#include "event/event.h"

/* Sets the type and config. False also for an operation that the cache does not have. */
bool cache_event_find(const char *name, struct perf_event_attr *attr);
/* An error if the name is well formed, but its cache does not have its operation. */
struct tacho_error *cache_event_check(const char *name);
/* NULL if the config has no name. */
const char *cache_event_name(uint64_t config);
/* Appends to `out`. */
void cache_event_list(struct name_list *out);
