/* The records of a recording, decoded and in order of time. */
#pragma once

#include <tacho/record.h>

#include "recording/read_ahead.h"

struct recording_reader {
	/* First, to share no cache line with what the caller writes for each record. */
	struct merger merger;
	struct recording_file file;
	const struct notices *notices;
	struct read_ahead *ahead; /* NULL if the caller merges */
	struct record_parcel parcel;
	bool has_started;
	uint64_t malformed;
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
