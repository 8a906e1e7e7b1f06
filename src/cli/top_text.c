/* `tacho top --stdio`: a report for each refresh. */
#include "base/clock.h"
#include "base/scoped.h"
#include "cli/top.h"

struct printer {
	const struct report_options *options;
	struct sink sink;
	bool has_printed;
};

static void add_status(const struct tally *tally, struct buffer *out)
{
	static const char *const histories[] = {
		[HISTORY_FADES] = "older samples decay",
		[HISTORY_STAYS] = "no decay",
		[HISTORY_GOES] = "since the last refresh",
	};

	buffer_printf(out, "%s %.1f s, %s", tally->is_last ? "ended after" : "after",
		      (double)tally->elapsed / SECOND, histories[tally->history]);
}

static void add_time_of_day(struct buffer *out)
{
	time_t now = time(NULL);
	struct tm parts;
	char text[32];

	strftime(text, sizeof(text), "%F %T", localtime_r(&now, &parts));
	buffer_text(out, text);
}

static struct tacho_error *print(void *context, struct tally *given)
{
	scoped(tally_release) struct tally *tally = given;
	struct printer *printer = context;
	struct buffer *out = &printer->sink.text;

	buffer_text(out, printer->has_printed ? "\n# " : "# ");
	printer->has_printed = true;
	add_time_of_day(out);
	buffer_text(out, ", ");
	add_status(tally, out);
	buffer_char(out, '\n');
	TRY(export_report(&tally->profile, printer->options, &printer->sink));
	return sink_flush(&printer->sink);
}

struct tacho_error *top_print(struct top *top, struct record_summary *summary)
{
	struct printer printer = { .options = &top->table, .sink = STANDARD_OUTPUT };
	struct live_options options = top->live;
	scoped(live_release) struct live *live = NULL;

	options.show = print;
	options.context = &printer;
	struct tacho_error *error =
		live_new(&options, &live) ?: live_run(live, &top->recording, summary);

	sink_deinit(&printer.sink);
	/* Whoever read the output has seen enough. */
	if (error && tacho_error_errno(error) == EPIPE)
		tacho_error_free(take(error));
	return error;
}
