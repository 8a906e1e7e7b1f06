/* The records of one file of a recording, in order of time. */
#pragma once

#include "recording/stream.h"
#include "ring/queue.h"

/* Zero all but `file`, `notices` and the stream's source to start. */
struct lane {
	struct recording_file *file;
	const struct notices *notices;
	struct record_stream stream;
	struct record_queue queue;
	uint64_t horizon, next_horizon;
	/* In place of rounds: for each chunk, the earliest time in it or after it. */
	ARRAY(uint64_t) floors;
	size_t chunks_read;
	bool at_end;
	uint64_t malformed;
	const struct perf_event_header *record; /* NULL at the end */
	uint64_t time;
};

/* For a file without rounds: reads it through once, to find how far it is out of order. */
struct tacho_error *lane_survey(struct lane *lane);
/* Moves to the next record. Damage brings the end early, with a notice. */
struct tacho_error *lane_advance(struct lane *lane);
void lane_deinit(struct lane *lane);

/* Gives SIZE_MAX for a sample of no known event. Other records fall to the first event. */
size_t event_of(const struct recording_file *file, const void *record,
		const struct perf_event_header *header);
