/* Probes as events of tracefs, which new threads and children can inherit. */
#pragma once

#include "event/event.h"

/* A group of tracefs is named PREFIX, the pid, "_" and a serial number. */
#define PLANTED_PREFIX "tacho_"

enum probe_kind {
	PROBE_USER,
	PROBE_KERNEL,
	PROBE_KIND_COUNT
};

struct probe_group {
	char name[32]; /* "" until it is claimed */
	int fd;	       /* of uprobe_events or kprobe_events; it holds the claim */
	unsigned count;
};

/* A zeroed one is empty. */
struct planted_probes {
	struct probe_group groups[PROBE_KIND_COUNT];
	bool needs_guard;
	ARRAY(int) anchors; /* in place of the guard, on older kernels */
};

/*
 * Turns each probe of the list into a tracepoint of the same name, and clears away those that a
 * killed tacho left. Does nothing if the list has no probe. Call probes_remove() even if it fails.
 */
struct tacho_error *probes_plant(struct planted_probes *planted, struct tacho_events *events);
/*
 * Without this, uprobes stop firing in a process once one of its threads or children has ended.
 * Call it on any event that takes no samples and is inherited by the same threads as the probes.
 */
void probes_guard(const struct planted_probes *planted, struct perf_event_attr *attr);
/* Call it once the events are closed and their rings unmapped. */
void probes_remove(struct planted_probes *planted);
/* Whether this user could plant such probes. Changes nothing. */
struct tacho_error *probes_check_access(enum probe_kind kind);
