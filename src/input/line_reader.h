/* The lines of a text file or pipe, however an editor or a shell has saved them. */
#pragma once

#include "base/buffer.h"
#include "input/span.h"
#include "recording/source.h"

/* Zero all but the source to start. */
struct line_reader {
	struct record_source source;
	struct span line; /* in UTF-8, without blanks at its end; valid until the next one */
	uint64_t number;
	bool is_unfinished; /* the last line has been given, and has no line break */
	bool is_at_end;
	bool is_damaged; /* so the lines end early, with the last that is whole */
	uint64_t offset; /* of the next read */
	/* While set, nothing is forgotten, so that the reader can be rewound to the start. */
	bool is_looking_ahead;
	struct buffer text, utf16;
	size_t next; /* in `text` */
	enum {
		ENCODING_UTF8,
		ENCODING_UTF16_LITTLE,
		ENCODING_UTF16_BIG
	} encoding;
	char line_break;
	bool is_drained;
};

void line_reader_close(struct line_reader *reader);
/* At the end it sets is_at_end, and gives an empty line. */
struct tacho_error *line_reader_next(struct line_reader *reader);
/* Ends a look ahead. */
void line_reader_rewind(struct line_reader *reader);
/* An error that names the file and the current line. */
NEVER_NULL PRINTF_LIKE(2) struct tacho_error *line_error(const struct line_reader *reader,
							 const char *format, ...);
