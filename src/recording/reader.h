/* The records of a recording, decoded and in order of time. */
#pragma once

#include <tacho/record.h>

#include "recording/stream.h"
#include "ring/queue.h"

struct recording_reader {
	struct recording_file file;
	const struct notices *notices;
	struct record_stream stream;
	struct record_queue queue;
	uint64_t horizon, next_horizon;
	bool at_end;
	uint64_t malformed;
	struct tacho_record record;
	size_t event; /* the index of the record's event */
};

/* `path` and `notices` must outlive the reader. Close it even if this fails. */
struct tacho_error *recording_reader_open(struct recording_reader *reader, const char *path,
					  const struct notices *notices);
/* Gives NULL at the end, which damage brings early, with a notice. */
struct tacho_error *recording_reader_next(struct recording_reader *reader,
					  const struct tacho_record **out);
void recording_reader_close(struct recording_reader *reader);
