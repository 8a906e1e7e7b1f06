/* The command being measured: a child that is held until its events are open. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/notice.h"

/* How long a command that was interrupted is given to end by itself. */
#define INTERRUPT_GRACE SECOND

/* What we change in ourselves, and each child gets back. */
struct original_settings {
	sigset_t mask;
	struct sigaction actions[3];
	struct rlimit descriptors;
};

struct workload {
	int signals;	       /* readable when workload_poll() has news */
	bool was_interrupted;  /* we were asked to stop */
	bool is_silenced;      /* by the caller: its standard streams are then /dev/null */
	bool prints_to_stderr; /* likewise: standard output is ours */
	bool avoids_terminal;  /* likewise: a stream that is a terminal becomes /dev/null */
	/*
	 * Likewise: it gets a session of its own, and its whole process group is signalled. What is
	 * left of that gets SIGTERM from workload_deinit(), or when we are killed.
	 */
	bool is_tethered;
	int tether[2];
	bool adopts_orphans;
	bool got_usr2; /* for the caller to clear */
	bool is_initialized;
	sigset_t taken;
	struct original_settings original;
	/* Of the latest run. */
	const char *name;
	pid_t pid;	     /* 0 once it has been reaped */
	int gate;	     /* a socket to the held child */
	int exit_status;     /* as a shell gives it */
	struct rusage usage; /* once it has been reaped */
};

/*
 * Call it once, before any thread starts. It blocks SIGINT, SIGTERM, SIGHUP and SIGCHLD for good,
 * to report them through `signals`, and raises our limit on descriptors.
 */
struct tacho_error *workload_init(struct workload *workload);
/* Reports SIGUSR2 too. Call it before any thread starts. */
void workload_take_usr2(struct workload *workload);
/* Makes us the parent of the processes that it leaves behind, to tell when they are gone. */
void workload_adopt_orphans(struct workload *workload);
bool workload_has_orphans(void);
/* Finishes it first. Accepts a zeroed one. */
void workload_deinit(struct workload *workload, const struct notices *notices);

/* Starts a run, held. The one before must have ended. */
struct tacho_error *workload_prepare(struct workload *workload, char *const *command);
/* Lets it run, and gives the reason if it cannot; the exit status is then 126 or 127. */
struct tacho_error *workload_start(struct workload *workload);
/* Reaps it if it has ended, and passes on the signals that were sent to us alone. */
void workload_poll(struct workload *workload);
/* Returns when it has ended, or we are asked to stop. */
void workload_wait(struct workload *workload);
/* The same when measuring has failed, which is no reason to end it before `deadline`. */
void workload_outlast(struct workload *workload, const struct tacho_error *failure,
		      uint64_t deadline, const struct notices *notices);
/* Ends it if it has not ended, and waits. */
void workload_finish(struct workload *workload, const struct notices *notices);
/* The same when measuring is over as planned: as in perf, being ended by that is no failure. */
void workload_dismiss(struct workload *workload, const struct notices *notices);
