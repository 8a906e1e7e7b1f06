/* What every sampling event asks of the kernel. */
#pragma once

#include "event/event.h"

enum {
	DEFAULT_FREQUENCY = 999,
	/* The kernel's clocks go no faster, whatever is asked. */
	SHORTEST_CLOCK_PERIOD = 10000
};

/*
 * An event that has a period of its own keeps it. With neither `frequency` nor `period`, those that
 * mark a place in the code are sampled every time, and the others at the default frequency.
 */
void sampling_prepare(struct event *event, uint64_t frequency, uint64_t period, uint64_t fields);
/* Then, with :S, the leader alone samples, and brings its members' counts. */
struct tacho_error *sampling_arrange_groups(struct tacho_events *events);
