/* Waiting on events' descriptors, without spinning on those whose threads are gone. */
#pragma once

#include <poll.h>

#include "base/array.h"
#include "base/error.h"

/* A zeroed one is empty. free(set.polled.items) releases it. */
struct poll_set {
	ARRAY(struct pollfd) fds;
	size_t live;
};

struct tacho_error *poll_set_add(struct poll_set *set, int fd);
/* Returns at once if no descriptor is left. A signal is no error. */
struct tacho_error *poll_set_wait(struct poll_set *set, int timeout_ms);
void poll_set_deinit(struct poll_set *set);
