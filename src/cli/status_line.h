/* A line at the bottom of the terminal that says how a recording is going. */
#pragma once

#include "recorder/recorder.h"

struct status_line {
	bool is_shown;
	uint64_t next_at; /* of the elapsed time */
};

bool status_line_is_possible(void);
/* `context` is a struct status_line. */
void status_line_show(void *context, const struct record_progress *progress);
void status_line_clear(struct status_line *line);
/* For struct notices: it clears the line first. */
void status_line_notice(void *line, const char *text);
