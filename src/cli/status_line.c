/* A line at the bottom of the terminal that says how the work is going. */
#include "cli/status_line.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define CLEAR "\r\033[K"

bool status_line_is_possible(void)
{
	return isatty(STDERR_FILENO) && !same_string(getenv("TERM") ?: "", "dumb");
}

void status_line_draw(struct status_line *line, uint64_t now, const char *text)
{
	if (now < line->next_at)
		return;
	struct winsize terminal = { 0 };
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	line->next_at = now + SECOND / 4;
	/* In the background it would write over the shell's prompt. */
	if (foreground > 0 && foreground != getpgrp())
		return;
	line->is_shown = true;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
	fprintf(stderr, CLEAR "%.*s", (terminal.ws_col ?: 80) - 1, text);
}

void status_line_clear(struct status_line *line)
{
	if (line->is_shown)
		fputs(CLEAR, stderr);
	line->is_shown = false;
}
