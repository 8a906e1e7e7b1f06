/* Reads the records with which the pipe form describes itself. */
#pragma once

#include "recording/stream.h"

/* Fills in the file's description, and leaves the stream at the first ordinary record. */
struct tacho_error *preamble_load(struct recording_file *file, struct record_stream *stream,
				  const struct notices *notices);
/*
 * Takes a tool's record that comes later, in any form. It may add an event, which moves the others.
 * A damaged one is counted.
 */
struct tacho_error *preamble_follow(struct recording_file *file, const struct stored_record *stored,
				    const struct notices *notices, uint64_t *malformed);
