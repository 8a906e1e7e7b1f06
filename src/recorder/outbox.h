/* How the threads that read rings hand their work to the main one, without a lock. */
#pragma once

#include <stdatomic.h>

#include "recorder/parcel.h"

struct outbox {
	_Atomic(struct parcel *) newest;
	_Atomic size_t waiting;	  /* bytes */
	_Atomic uint64_t stored;  /* bytes, in all files and by all threads */
	uint64_t most_stored;	  /* 0 for no limit */
	size_t batch;		  /* so many bytes are worth waking the main thread for */
	atomic_bool is_triggered; /* an event that ends the file has happened */
	int doorbell;
};

/* Moves the contents of `parcel` into the outbox, and leaves it empty. */
struct tacho_error *outbox_post(struct outbox *outbox, struct parcel *parcel);
/* Whether the main thread is so far behind that nothing more should be produced. */
bool outbox_is_full(const struct outbox *outbox);
/* Takes all the parcels, oldest first. */
struct parcel *outbox_collect(struct outbox *outbox);

/* For a reader that writes a file of its own. */
void outbox_count_stored(struct outbox *outbox, size_t size);

static inline bool outbox_is_at_limit(const struct outbox *outbox)
{
	return outbox->most_stored && outbox->stored >= outbox->most_stored;
}
