/* A line at the bottom of the terminal that says how the work is going. */
#include "cli/status_line.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/messages.h"
#include "export/columns.h"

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

void status_line_show(void *context, const struct record_progress *progress)
{
	uint64_t seconds = progress->elapsed / SECOND;
	char text[160];

	snprintf(text, sizeof(text), "%s %lu:%02lu, %s samples, %s lost, %s; Ctrl-C stops",
		 progress->is_paused ? "paused" : "recording", seconds / 60, seconds % 60,
		 grouped(progress->samples).text, grouped(progress->lost).text,
		 size_text(progress->size).text);
	status_line_draw(context, progress->elapsed, text);
}

void status_line_clear(struct status_line *line)
{
	if (line->is_shown)
		fputs(CLEAR, stderr);
	line->is_shown = false;
}

void status_line_notice(void *line, const char *text)
{
	status_line_clear(line);
	stderr_notices.show(stderr_notices.context, text);
}
