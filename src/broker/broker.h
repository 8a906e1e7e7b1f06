/* The privileged helper that opens events for other users' processes. */
#pragma once

#include <sys/types.h>

#include "base/notice.h"
#include "broker/policy.h"

enum {
	DEFAULT_MAX_EVENTS = 8192
};

struct broker_options {
	const char *socket_path;
	ARRAY(uid_t) users;
	uint64_t max_events; /* for each user */
	struct policy policy;
	struct notices log;
};

/* Serves until SIGTERM, SIGINT or SIGHUP. It changes the process's directory and privileges. */
struct tacho_error *broker_run(struct broker_options *options);
