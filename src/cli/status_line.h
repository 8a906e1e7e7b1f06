/* A line at the bottom of the terminal that says how the work is going. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct status_line {
	bool is_shown;
	uint64_t next_at;
};

bool status_line_is_possible(void);
/* At most four times a second. `text` is printable already. */
void status_line_draw(struct status_line *line, uint64_t now, const char *text);
void status_line_clear(struct status_line *line);
