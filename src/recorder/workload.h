/* The command being profiled: a child that is held until its events are open. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/notice.h"

struct workload {
	const char *name;
	pid_t pid;	      /* 0 once it has been reaped */
	int gate;	      /* a socket to the held child */
	int signals;	      /* readable when workload_poll() has news */
	int exit_status;      /* as a shell gives it */
	bool was_interrupted; /* we were asked to stop */
};

/* Blocks the signals that `signals` reports, in the calling thread and those it starts later. */
struct tacho_error *workload_prepare(struct workload *workload, char *const *command);
/* Lets it run, and gives the reason if it cannot. */
struct tacho_error *workload_start(struct workload *workload);
/* Reaps it if it has ended, and passes on the signals that were sent to us alone. */
void workload_poll(struct workload *workload);
/* Ends it if it has not ended, and waits. Accepts a zeroed one. */
void workload_finish(struct workload *workload, const struct notices *notices);
