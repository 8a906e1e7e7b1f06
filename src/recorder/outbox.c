/* Parcels on their way to the main thread. */
#include "recorder/outbox.h"

#include "base/thread.h"

#define MOST_WAITING (128 * MIB)

static void ring_if_worthwhile(const struct outbox *outbox, uint64_t before, size_t size)
{
	if (before / outbox->batch != (before + size) / outbox->batch)
		doorbell_ring(outbox->doorbell);
}

struct tacho_error *outbox_post(struct outbox *outbox, struct parcel *parcel)
{
	size_t size = parcel_size(parcel);
	struct parcel *posted;

	if (parcel_is_empty(parcel))
		return buffer_error(&parcel->records);
	TRY(parcel_move(parcel, &posted));
	size_t before = atomic_fetch_add(&outbox->waiting, size);

	posted->next = outbox->newest;
	while (!atomic_compare_exchange_weak(&outbox->newest, &posted->next, posted))
		;
	ring_if_worthwhile(outbox, before, size);
	return NULL;
}

bool outbox_is_full(const struct outbox *outbox)
{
	return outbox->waiting > MOST_WAITING;
}

struct parcel *outbox_collect(struct outbox *outbox)
{
	struct parcel *oldest = NULL;

	for (struct parcel *parcel = atomic_exchange(&outbox->newest, NULL), *older; parcel;
	     parcel = older) {
		older = parcel->next;
		parcel->next = oldest;
		oldest = parcel;
		outbox->waiting -= parcel_size(parcel);
	}
	return oldest;
}

void outbox_count_stored(struct outbox *outbox, size_t size)
{
	ring_if_worthwhile(outbox, atomic_fetch_add(&outbox->stored, size), size);
}
