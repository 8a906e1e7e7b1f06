/* How far a recording or a long reading has got. */
#include "cli/progress.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/pager.h"
#include "cli/status_line.h"
#include "export/columns.h"

static struct status_line line;

static void show_notice(void *context, const char *text)
{
	(void)context;
	progress_clear();
	if (!pager_hold_notice(text))
		notice(&stderr_notices, "%s", text);
}

const struct notices terminal_notices = { .show = show_notice };

bool progress_begin(void)
{
	line.next_at = clock_ns(CLOCK_MONOTONIC) + SECOND / 2;
	return status_line_is_possible();
}

void progress_show(uint64_t samples, double share)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	scoped_buffer text = { 0 };

	if (now < line.next_at)
		return;
	buffer_printf(&text, "reading: %s samples", grouped(samples).text);
	if (share >= 0)
		buffer_printf(&text, ", %.0f%%", 100 * share);
	status_line_draw(&line, now, buffer_string(&text));
}

void progress_show_download(const char *name, uint64_t done, uint64_t size)
{
	scoped_buffer text = { 0 };

	buffer_printf(&text, "downloading %s", size_text(done).text);
	if (size)
		buffer_printf(&text, " of %s", size_text(size).text);
	buffer_text(&text, " for ");
	text_add_printable(&text, name);
	status_line_draw(&line, clock_ns(CLOCK_MONOTONIC), buffer_string(&text));
}

void progress_show_recording(void *context, const struct record_progress *progress)
{
	uint64_t seconds = progress->elapsed / SECOND;
	scoped_buffer text = { 0 };

	(void)context;
	buffer_printf(&text, "%s %lu:%02lu, %s samples, %s lost, %s; Ctrl-C stops",
		      progress->is_paused ? "paused" : "recording", seconds / 60, seconds % 60,
		      grouped(progress->samples).text, grouped(progress->lost).text,
		      size_text(progress->size).text);
	status_line_draw(&line, clock_ns(CLOCK_MONOTONIC), buffer_string(&text));
}

void progress_clear(void)
{
	status_line_clear(&line);
}

void progress_end(void)
{
	progress_clear();
	line.next_at = UINT64_MAX;
}
