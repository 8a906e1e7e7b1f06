/* The records of a recording, decoded and in order of time. */
#pragma once

#include <tacho/record.h>

#include "recording/lane.h"

struct ranked_batch {
	uint64_t time; /* of its next record */
	uint64_t rank; /* among equal times: by lane, then by place in the lane */
	struct batch *batch;
};

struct recording_reader {
	struct recording_file file;
	const struct notices *notices;
	struct lane *lanes; /* of the head, then of the parts */
	size_t lane_count;
	struct lane *laggard;		 /* that with the earliest horizon */
	ARRAY(struct ranked_batch) heap; /* with the earliest record on top */
	ARRAY(struct record_queue) spare_queues;
	uint64_t batches_made, bytes_held;
	bool has_started;
	struct tacho_record record;
	size_t event; /* the index of the record's event */
};

/* `path` and `notices` must outlive the reader. Close it even if this fails. */
struct tacho_error *recording_reader_open(struct recording_reader *reader, const char *path,
					  struct record_source *head,
					  const struct notices *notices);
/* Gives NULL at the end, which damage brings early, with a notice. */
struct tacho_error *recording_reader_next(struct recording_reader *reader,
					  const struct tacho_record **out);
/* How many bytes of the files it has read. */
uint64_t recording_reader_position(const struct recording_reader *reader);
void recording_reader_close(struct recording_reader *reader);
