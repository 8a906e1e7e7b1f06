/* The rings of a set of events: one for each CPU or, for events that follow a thread, each thread.
 */
#pragma once

#include "event/set.h"
#include "ring/ring.h"

struct shared_ring {
	struct ring ring;
	int fd; /* of the first event that writes to it */
	struct tacho_place where;
};

/* A zeroed one is empty. */
struct ring_set {
	struct shared_ring *items;
	size_t count, capacity;
};

/* Unmap it even if this fails. The events must outlive it. */
struct tacho_error *ring_set_map(struct ring_set *rings, const struct event_set *set, size_t size,
				 bool overwrites);
/* Maps one more, for one descriptor. */
struct tacho_error *ring_set_add(struct ring_set *rings, int fd, struct tacho_place where,
				 size_t size, bool overwrites);
void ring_set_unmap(struct ring_set *rings);
/* Sends a descriptor's records to the ring of another. */
struct tacho_error *ring_share(int ring_fd, const struct event_set *set,
			       const struct descriptor *descriptor);
