/* The cgroup directories that perf events can be bound to. */
#pragma once

#include "base/error.h"
#include "base/intern.h"

/* `name` is a path within the hierarchy that has the perf_event controller, or a directory of it.
 */
struct tacho_error *cgroup_open(const char *root, const char *name, int *fd);

/*
 * The value of -G is one name for all the `events` that have no cgroup yet, or a list for the first
 * of them. This lowers `events` to the number that it names.
 */
struct tacho_error *cgroup_list_fit(const char *list, size_t *events);
/* The name for one of those events, kept in the pool; NULL when out of memory. */
const char *cgroup_list_name(const char *list, size_t event, struct string_pool *pool);
