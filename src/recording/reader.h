/* The records of a recording, decoded and in order of time. */
#pragma once

#include <tacho/record.h>

#include "recording/lane.h"

struct recording_reader {
	struct recording_file file;
	const struct notices *notices;
	struct lane *lanes; /* of the head, then of the parts */
	size_t *heap;	    /* the lanes that have a record, with the earliest on top */
	size_t lane_count, heap_size;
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
void recording_reader_close(struct recording_reader *reader);
