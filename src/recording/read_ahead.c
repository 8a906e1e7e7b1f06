/* Runs a merger on a thread of its own. */
#include "recording/read_ahead.h"

#include "base/scoped.h"
#include "base/thread.h"

#define PARCEL_SIZE (128 * KIB)

enum {
	PARCELS = 16
};

struct slot {
	struct buffer records;
	uint64_t position;
};

struct read_ahead {
	struct merger *merger;
	struct thread thread;
	struct slot slots[PARCELS];
	bool is_lent;	      /* the oldest, to the caller */
	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t has_changed;
	uint64_t filled, emptied;
	bool is_over, is_unwanted, caller_waits;
	struct tacho_error *failure;
};

static void wait_until_alone(void *context)
{
	struct read_ahead *ahead = context;

	pthread_mutex_lock(&ahead->lock);
	while (!ahead->is_unwanted && !(ahead->caller_waits && ahead->emptied == ahead->filled))
		pthread_cond_wait(&ahead->has_changed, &ahead->lock);
	pthread_mutex_unlock(&ahead->lock);
}

static struct tacho_error *fill(struct merger *merger, struct slot *slot, bool *is_last)
{
	struct merged_record record;

	for (slot->records.size = 0; slot->records.size < PARCEL_SIZE;) {
		TRY(merger_next(merger, &record));
		if (!record.header) {
			*is_last = true;
			break;
		}
		size_t size = align_up(record.header->size, sizeof(uint64_t));
		uint64_t *room = buffer_reserve(&slot->records, sizeof(*room) + size);

		if (!room)
			return error_no_memory();
		room[0] = record.event;
		memcpy(room + 1, record.header, size);
		slot->records.size += sizeof(*room) + size;
	}
	slot->position = merger_position(merger);
	return NULL;
}

static void *run(void *argument)
{
	struct read_ahead *ahead = argument;

	for (bool is_last = false; !is_last;) {
		struct slot *slot = &ahead->slots[ahead->filled % PARCELS];
		struct tacho_error *error = fill(ahead->merger, slot, &is_last);

		pthread_mutex_lock(&ahead->lock);
		ahead->filled += slot->records.size != 0;
		ahead->failure = error;
		ahead->is_over = is_last || error;
		pthread_cond_broadcast(&ahead->has_changed);
		while (!ahead->is_over && !ahead->is_unwanted &&
		       ahead->filled - ahead->emptied == PARCELS)
			pthread_cond_wait(&ahead->has_changed, &ahead->lock);
		is_last = ahead->is_over || ahead->is_unwanted;
		pthread_mutex_unlock(&ahead->lock);
	}
	return NULL;
}

static void make_lanes_wait_for(struct merger *merger, struct read_ahead *ahead)
{
	for (size_t i = 0; i < merger->lane_count; i++) {
		merger->lanes[i].wait_until_alone = ahead ? wait_until_alone : NULL;
		merger->lanes[i].context = ahead;
	}
}

struct read_ahead *read_ahead_start(struct merger *merger)
{
	scoped_memory struct read_ahead *ahead = malloc(sizeof(*ahead));

	if (!ahead)
		return NULL;
	*ahead = (struct read_ahead){ .merger = merger,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .has_changed = PTHREAD_COND_INITIALIZER };
	make_lanes_wait_for(merger, ahead);
	struct tacho_error *error = thread_start(&ahead->thread, "tacho-read", run, ahead);

	if (!error)
		return take(ahead);
	tacho_error_free(error);
	make_lanes_wait_for(merger, NULL);
	return NULL;
}

void read_ahead_stop(struct read_ahead *ahead)
{
	if (!ahead)
		return;
	pthread_mutex_lock(&ahead->lock);
	ahead->is_unwanted = true;
	pthread_cond_broadcast(&ahead->has_changed);
	pthread_mutex_unlock(&ahead->lock);
	thread_join(&ahead->thread);
	for (size_t i = 0; i < PARCELS; i++)
		buffer_deinit(&ahead->slots[i].records);
	tacho_error_free(ahead->failure);
	free(ahead);
}

struct tacho_error *read_ahead_next(struct read_ahead *ahead, struct record_parcel *out)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->emptied += ahead->is_lent;
	/* Seldom, since waking a thread costs as much as some hundred records. */
	if ((ahead->filled - ahead->emptied) % (PARCELS / 2) == 0)
		pthread_cond_broadcast(&ahead->has_changed);
	ahead->caller_waits = true;
	while (ahead->emptied == ahead->filled && !ahead->is_over)
		pthread_cond_wait(&ahead->has_changed, &ahead->lock);
	ahead->caller_waits = false;
	ahead->is_lent = ahead->emptied < ahead->filled;
	const struct slot *slot = &ahead->slots[ahead->emptied % PARCELS];
	struct tacho_error *error = ahead->is_lent ? NULL : take(ahead->failure);

	pthread_mutex_unlock(&ahead->lock);
	out->at = out->end = NULL;
	if (ahead->is_lent)
		*out = (struct record_parcel){ slot->records.bytes,
					       slot->records.bytes + slot->records.size,
					       slot->position };
	return error;
}
