/* A line at the bottom of the terminal that says how the work is going. */
#pragma once

#include "recorder/recorder.h"

struct status_line {
	bool is_shown;
	uint64_t next_at; /* of the elapsed time */
};

bool status_line_is_possible(void);
/* At most four times a second. `text` is printable already. */
void status_line_draw(struct status_line *line, uint64_t now, const char *text);
/* `context` is a struct status_line. */
void status_line_show(void *context, const struct record_progress *progress);
void status_line_clear(struct status_line *line);
/* For struct notices: it clears the line first. */
void status_line_notice(void *line, const char *text);
