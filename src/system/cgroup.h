/* The cgroup directories that perf events can be bound to. */
#pragma once

#include "base/error.h"

/* `name` is a path within the hierarchy that has the perf_event controller, or a directory of it.
 */
struct tacho_error *cgroup_open(const char *root, const char *name, int *fd);
