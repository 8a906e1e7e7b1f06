/* The records of all files of a recording, in order of time and not yet decoded. */
#pragma once

#include "recording/lane.h"

struct ranked_batch {
	uint64_t time; /* of its next record */
	uint64_t rank; /* among equal times: by lane, then by place in the lane */
	struct batch *batch;
};

/* A zeroed one can be released. */
struct merger {
	struct lane *lanes; /* of the head, then of the parts */
	size_t lane_count;
	struct lane *laggard;		 /* that with the earliest horizon */
	ARRAY(struct ranked_batch) heap; /* with the earliest record on top */
	ARRAY(struct record_queue) spare_queues;
	uint64_t batches_made, bytes_held;
	bool has_started;
};

struct merged_record {
	const struct perf_event_header *header; /* aligned; NULL at the end */
	size_t event;				/* as event_of() gives it */
};

struct tacho_error *merger_init(struct merger *merger, struct recording_file *file,
				const struct notices *notices);
void merger_deinit(struct merger *merger);
/* The record is valid until the next call. */
struct tacho_error *merger_next(struct merger *merger, struct merged_record *out);
/* How many bytes of the files it has read. */
uint64_t merger_position(const struct merger *merger);
