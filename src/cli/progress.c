/* How far a long reading has got. */
#include "cli/progress.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/status_line.h"
#include "export/columns.h"

static struct status_line line;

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

void progress_clear(void)
{
	status_line_clear(&line);
}

void progress_end(void)
{
	progress_clear();
	line.next_at = UINT64_MAX;
}
