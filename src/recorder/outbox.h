/* How the threads that read rings hand their work to the one that writes, without a lock. */
#pragma once

#include <stdatomic.h>

#include "base/array.h"
#include "base/buffer.h"
#include "symbol/binary.h"

/* An address that needs a name. */
struct hit {
	struct binary *binary; /* NULL for the kernel */
	uint64_t offset;
};

struct parcel {
	struct parcel *next;
	struct buffer records;
	ARRAY(struct hit) hits;
	uint64_t samples;
};

struct outbox {
	_Atomic(struct parcel *) newest;
	_Atomic size_t bytes;
	int doorbell; /* rung when much is waiting */
};

void parcel_deinit(struct parcel *parcel);
/* Moves the contents of `parcel` into the outbox, and leaves it empty. */
struct tacho_error *outbox_post(struct outbox *outbox, struct parcel *parcel);
/* Whether the writer is so far behind that nothing more should be produced. */
bool outbox_is_full(const struct outbox *outbox);
/* Takes all the parcels, oldest first. */
struct parcel *outbox_collect(struct outbox *outbox);
/* Frees a collected parcel, and gives the next. */
struct parcel *outbox_discard(struct outbox *outbox, struct parcel *parcel);
