/* Parcels on their way to the writer. */
#include "recorder/outbox.h"

#include "base/thread.h"

#define WORTH_WAKING (1 * MIB)
#define MOST_WAITING (256 * MIB)

void parcel_deinit(struct parcel *parcel)
{
	buffer_deinit(&parcel->records);
	free(parcel->hits.items);
	*parcel = (struct parcel){ 0 };
}

struct tacho_error *outbox_post(struct outbox *outbox, struct parcel *parcel)
{
	size_t size = parcel->records.size;

	TRY(buffer_error(&parcel->records));
	if (!size)
		return NULL;
	struct parcel *posted = malloc(sizeof(*posted));

	if (!posted)
		return error_no_memory();
	*posted = *parcel;
	*parcel = (struct parcel){ 0 };
	size_t before = atomic_fetch_add(&outbox->bytes, size);

	posted->next = outbox->newest;
	while (!atomic_compare_exchange_weak(&outbox->newest, &posted->next, posted))
		;
	if (before / WORTH_WAKING != (before + size) / WORTH_WAKING)
		doorbell_ring(outbox->doorbell);
	return NULL;
}

bool outbox_is_full(const struct outbox *outbox)
{
	return outbox->bytes > MOST_WAITING;
}

struct parcel *outbox_collect(struct outbox *outbox)
{
	struct parcel *oldest = NULL;

	for (struct parcel *parcel = atomic_exchange(&outbox->newest, NULL), *older; parcel;
	     parcel = older) {
		older = parcel->next;
		parcel->next = oldest;
		oldest = parcel;
	}
	return oldest;
}

struct parcel *outbox_discard(struct outbox *outbox, struct parcel *parcel)
{
	struct parcel *next = parcel->next;

	outbox->bytes -= parcel->records.size;
	parcel_deinit(parcel);
	free(parcel);
	return next;
}
