/* A batch of finished work, on its way from the thread that did it to the file. */
#pragma once

#include "recorder/recorder.h"
#include "symbol/binary.h"

/* An address that needs a name. */
struct hit {
	struct binary *binary; /* NULL for the kernel */
	uint64_t offset;
};

/* Stacks that were cut for one reason. */
struct cut {
	enum walk_end end;
	struct binary *binary; /* of the last frame; NULL if that is unknown */
	bool has_glibc;	       /* the process: its loader, of 64 bits */
	uint64_t stacks, time;
};

/* What some samples of one thread weigh. */
struct thread_weight {
	uint32_t tid;
	uint64_t weight;
};

struct ended_thread {
	uint32_t pid, tid, cpu;
	char name[16];
	uint64_t from, until;
};

enum {
	NO_READER = -1
};

/* A zeroed one is empty. */
struct parcel {
	struct parcel *next;
	struct buffer records;
	ARRAY(struct hit) hits;
	ARRAY(struct cut) cuts;
	/* These two are for unsampled.h. */
	ARRAY(struct thread_weight) weights;
	ARRAY(struct ended_thread) ended;
	struct buffer notes;	     /* for waits.h */
	struct buffer names;	     /* entries that every file from now on is to have */
	struct sample_counts counts; /* also of records that its reader has written itself */
	bool is_sideband;
	int reader;
	uint64_t piece; /* the number of the file that it is for */
};

void parcel_deinit(struct parcel *parcel);
/* Moves the contents to the heap, and leaves `parcel` empty. */
struct tacho_error *parcel_move(struct parcel *parcel, struct parcel **out);
/* For one that was moved. Accepts NULL. */
void parcel_free(struct parcel *parcel);

static inline size_t parcel_size(const struct parcel *parcel)
{
	return parcel->records.size + parcel->notes.size + parcel->names.size;
}

static inline bool parcel_is_empty(const struct parcel *parcel)
{
	const struct sample_counts *counts = &parcel->counts;

	return !parcel_size(parcel) && !counts->samples && !counts->lost && !counts->throttles;
}

static inline void counts_cover(struct sample_counts *counts, uint64_t time)
{
	counts->first_time = MIN(counts->first_time ?: time, time);
	counts->last_time = MAX(counts->last_time, time);
}

void counts_add(struct sample_counts *sum, const struct sample_counts *more);
