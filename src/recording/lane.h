/* The records of one file of a recording, in batches that are each in order of time. */
#pragma once

#include "recording/stream.h"
#include "ring/queue.h"

/* Zero all but `file`, `notices` and the stream's source to start. */
struct lane {
	struct recording_file *file;
	const struct notices *notices;
	/* Called before the file is changed or a notice is given; may be NULL. */
	void (*wait_until_alone)(void *context);
	void *context;
	struct record_stream stream;
	uint64_t horizon; /* no record that is still to be read is older */
	uint64_t latest, latest_of_last_round;
	/* In place of rounds: for each chunk, the earliest time in it or after it. */
	ARRAY(uint64_t) floors;
	uint64_t bytes_read; /* of records */
	bool at_end;
	uint64_t malformed;
};

/* For a file without rounds: reads it through once, to find how far it is out of order. */
struct tacho_error *lane_survey(struct lane *lane);
/*
 * Fills an empty queue, perhaps with nothing. Sets `where` if the records can be read again from
 * there, and else its size to 0. Damage brings the end early, with a notice.
 */
struct tacho_error *lane_read_batch(struct lane *lane, struct record_queue *queue,
				    struct file_section *where);
struct tacho_error *lane_read_again(const struct lane *lane, struct file_section where,
				    struct record_queue *queue);
void lane_deinit(struct lane *lane);
