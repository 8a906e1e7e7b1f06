/*
 * Makes samples of the CPU time that ends with a thread. Each new thread starts a period of its own
 * on each CPU, so one that is shorter than that is never sampled.
 */
#pragma once

#include "recorder/capture.h"
#include "recorder/packer.h"

/* Ended threads of one name whose run times the kernel did not tell. */
struct untimed_threads {
	struct ended_thread last;
	uint64_t most; /* that they can have left unsampled */
};

/* Zero all but the capture and packer.views.table to start. */
enum {
	NAME_CARRY_BITS = 8
};

/* What the threads of one name have left over, short of a period. */
struct name_carry {
	bool is_used;
	int64_t weight;
};

struct unsampled {
	struct capture *capture;
	struct packer packer;
	struct map sampled_by_tid, run_time_by_tid;
	struct name_carry carries[1 << NAME_CARRY_BITS]; /* by the hash of the name */
	uint64_t carries_used;
	ARRAY(struct ended_thread) ended;
	ARRAY(struct untimed_threads) untimed;
	uint64_t most_of_untimed;
	/* In the event's units. The carry is too little for another sample. */
	uint64_t sampled, made;
	int64_t carry;
	/* What the kernel has counted, and when it may be asked again. */
	struct event_total total;
	uint64_t next_reading;
	bool has_fresh_total;
};

void unsampled_deinit(struct unsampled *unsampled);
/* Takes the parcel's weights and ended threads. */
struct tacho_error *unsampled_take(struct unsampled *unsampled, struct parcel *parcel);
/* Before the readers are asked to flush. */
void unsampled_begin_round(struct unsampled *unsampled, uint64_t time);
/*
 * Packs samples for the threads that had ended by `time`, up to which all has been taken. `lost` is
 * the number of samples lost so far.
 */
struct tacho_error *unsampled_settle(struct unsampled *unsampled, uint64_t time, uint64_t lost,
				     bool is_last);
/* Of a clock: all the CPU time so far, and how much of it is in no sample. */
void unsampled_measure(struct unsampled *unsampled, uint64_t lost, uint64_t *all,
		       uint64_t *missing);
