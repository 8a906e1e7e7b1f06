/* What the commands that read a recording have in common. */
#include "cli/reading.h"

#include <signal.h>
#include <sys/ioctl.h>

#include "base/scoped.h"
#include "cli/messages.h"
#include "cli/pager.h"
#include "cli/progress.h"
#include "export/columns.h"
#include "export/limits.h"

enum {
	NARROWEST = 60,
	DEFAULT_WIDTH = 80,
	WIDEST = 100000
};

struct invocation {
	const struct reading_command *reading;
	struct reading_request request;
};

size_t reading_output_width(void)
{
	const char *columns = getenv("COLUMNS");
	long width = columns ? strtol(columns, NULL, 10) : 0;
	struct winsize terminal;

	columns_set_locale();
	if (width <= 0 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0)
		width = terminal.ws_col;
	return width > 0 ? (size_t)MIN(MAX(width, NARROWEST), WIDEST) : DEFAULT_WIDTH;
}

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct invocation *invocation = context;
	const struct reading_command *reading = invocation->reading;

	return arguments->option->id >= FIRST_OWN_OPTION
		       ? reading->apply(arguments, reading->settings)
		       : reading_request_apply(&invocation->request, arguments);
}

/* Operands may stand among the options. Where there are none, `-i piece.*` names all the pieces. */
static struct tacho_error *read_arguments(struct arguments *arguments,
					  struct invocation *invocation)
{
	struct reading_request *request = &invocation->request;
	const struct reading_command *reading = invocation->reading;

	for (;;) {
		TRY(arguments_apply(arguments, apply, invocation));
		if (!*arguments->rest)
			break;
		if (arguments->command->takes_operands)
			TRY(array_add(&request->operands, *arguments->rest) ? NULL
									    : error_no_memory());
		else if (arguments->option && arguments->option->id == OPTION_INPUT)
			TRY(reading_request_add_further(request, *arguments->rest));
		else
			return error_advise(arguments_unexpected(arguments),
					    "to read a file, write -i %s", *arguments->rest);
		arguments->rest++;
	}
	TRY(reading_request_finish(request));
	return reading->prepare ? reading->prepare(request, reading->settings) : NULL;
}

static struct tacho_error *read_and_print(const struct reading_request *request,
					  const struct reading_command *reading, struct sink *sink)
{
	scoped(sample_source_release) struct sample_source *source = NULL;

	if (reading->open_and_print) {
		TRY(reading->open_and_print(request, reading->settings, sink));
	} else {
		TRY(sample_source_open(&request->source, &source));
		TRY(reading->print(source, reading->settings, sink));
	}
	return sink_flush(sink);
}

/* Only a person is told, since scripts take any text on standard error for a fault. */
void reading_show_limits(const struct sample_source *source)
{
	scoped_buffer lines = { 0 };

	if (isatty(STDERR_FILENO))
		limits_add_all(source, &lines);
	for (char *rest = (char *)buffer_string(&lines); !lines.failed && rest && *rest;)
		notice(&terminal_notices, "%s", strsep(&rest, "\n"));
}

static void make_way(struct sink *sink)
{
	if (isatty(sink->fd))
		progress_end();
}

static void make_way_and_page(struct sink *sink)
{
	make_way(sink);
	pager_start_if_long(sink);
}

struct tacho_error *reading_execute(struct reading_request *request,
				    const struct reading_command *reading)
{
	scoped(sink_deinit) struct sink sink = STANDARD_OUTPUT;

	signal(SIGPIPE, SIG_IGN);
	request->source.on_progress = progress_begin() ? progress_show : NULL;
	request->source.finder.on_download =
		request->source.on_progress ? progress_show_download : NULL;
	sink.before_writing = request->without_pager ? make_way : make_way_and_page;
	struct tacho_error *error = read_and_print(request, reading, &sink);

	progress_end();
	if (sink.fd != STDOUT_FILENO)
		close(sink.fd);
	pager_wait();
	/* Whoever read the output has seen enough. */
	if (error && tacho_error_errno(error) == EPIPE)
		tacho_error_free(take(error));
	return error;
}

int reading_run(struct arguments *arguments, const struct reading_command *reading)
{
	struct invocation invocation = { .reading = reading };

	reading_request_init(&invocation.request, &terminal_notices);
	struct tacho_error *error = read_arguments(arguments, &invocation);
	int status = error ? arguments_fail(arguments, error)
			   : fail(reading_execute(&invocation.request, reading), EXIT_FAILURE);

	reading_request_deinit(&invocation.request);
	return status;
}
