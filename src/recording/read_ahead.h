/* Runs a merger on a thread of its own, some parcels of records ahead of the caller. */
#pragma once

#include "recording/merger.h"

struct read_ahead;

/* Each record comes after its event's index, and is padded to stay aligned. */
struct record_parcel {
	const uint8_t *at, *end;
	uint64_t position; /* in the files */
};

/*
 * NULL if no thread is to be had. The merger is the thread's until the end of its records. It
 * changes the file's description and gives notices only while the caller waits for a parcel.
 */
struct read_ahead *read_ahead_start(struct merger *merger);
/* Accepts NULL. */
void read_ahead_stop(struct read_ahead *ahead);
/* Gives the last parcel back. The new one is empty at the end. */
struct tacho_error *read_ahead_next(struct read_ahead *ahead, struct record_parcel *out);

static inline struct merged_record record_parcel_take(struct record_parcel *parcel)
{
	const uint64_t *words = (const void *)parcel->at;
	struct merged_record record = { (const void *)(words + 1), words[0] };

	parcel->at += sizeof(*words) + align_up(record.header->size, sizeof(*words));
	return record;
}
