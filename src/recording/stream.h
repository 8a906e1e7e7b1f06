/* The records of a file's data section, uncompressed, in the order in which they are stored. */
#pragma once

#include "recording/compress.h"
#include "recording/file.h"

enum {
	RECORD_TYPES_COUNTED = 128
};

struct byte_window {
	struct buffer bytes;
	size_t used;
	bool is_put_back; /* so the next record has been swapped */
};

/* Zero all but `source` to start. */
struct record_stream {
	struct record_source source; /* borrowed */
	struct buffer *tracing_data; /* where to keep any that is among the records; may be NULL */
	uint64_t *by_type; /* unless NULL: where to count every record, higher types as 0 */
	uint64_t consumed; /* of the data section */
	struct byte_window stored, expanded;
	struct expander expander;
	struct cursor packed; /* what is left of a compressed record */
	uint64_t expansion;   /* of that record, so far */
	bool is_expanding, last_was_expanded;
};

/* An unaligned record, with a copy of its header. */
struct stored_record {
	struct perf_event_header header;
	const uint8_t *bytes; /* NULL at the end */
};

static inline struct cursor stored_body(const struct stored_record *record)
{
	return cursor_over(record->bytes + sizeof(record->header),
			   record->header.size - sizeof(record->header));
}

/* The record is valid until the next call. EBADMSG means that the rest is damaged. */
struct tacho_error *record_stream_next(struct record_stream *stream, struct stored_record *out);
/* Undoes the last call. */
void record_stream_put_back(struct record_stream *stream, const struct stored_record *record);
/* Where in the file the stream has got to. */
uint64_t record_stream_offset(const struct record_stream *stream);
/* Consumes an EBADMSG from the stream, and gives a notice in its place. Passes others on. */
struct tacho_error *record_stream_excuse_damage(const struct record_stream *stream,
						struct tacho_error *error,
						const struct notices *notices);
void record_stream_deinit(struct record_stream *stream);
