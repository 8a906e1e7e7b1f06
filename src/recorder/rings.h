/*
 * The rings of a recording. Each belongs to an idle event of our own, so it outlives any thread of
 * the target, and a CPU's going offline.
 */
#pragma once

#include "recorder/ring_plan.h"
#include "ring/ring_set.h"

/* Both ascend by CPU. A zeroed one is empty. */
struct rings {
	struct ring_set samples, sideband;
	struct ring_plan plan;
};

/* As large as `needs` asks for, or as this user may still lock. Close them even if it fails. */
struct tacho_error *rings_open(struct rings *rings, struct ring_needs needs,
			       const struct cpus *sampled, const struct cpus *watched,
			       clockid_t clock);
void rings_close(struct rings *rings);
/* Sends the set's records to the rings of their CPUs: those on `cpu`, or with -1 all. */
struct tacho_error *rings_connect(const struct ring_set *rings, const struct event_set *set,
				  int cpu);
