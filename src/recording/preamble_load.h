/* Reads the records with which the pipe form describes itself. */
#pragma once

#include "recording/stream.h"

/* Fills in the file's description, and leaves the stream at the first ordinary record. */
struct tacho_error *preamble_load(struct recording_file *file, struct record_stream *stream,
				  const struct notices *notices);
