/* What the commands that read a recording have in common. */
#include "cli/reading.h"

#include "base/scoped.h"
#include "cli/messages.h"

struct request {
	const struct reading *reading;
	const char *input, *label;
};

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct request *request = context;

	if (arguments->option->id >= FIRST_OWN_OPTION)
		return request->reading->apply(arguments, request->reading->settings);
	if (arguments->option->id == OPTION_LABEL)
		request->label = arguments->value;
	if (arguments->option->id != OPTION_INPUT)
		return NULL;
	if (request->input)
		return error_advise(error_new(EINVAL, "%s is given twice", arguments->spelling),
				    "read one recording at a time");
	request->input = arguments->value;
	return NULL;
}

static struct tacho_error *read_and_print(const struct request *request, struct sink *sink)
{
	scoped(sample_source_release) struct sample_source *source = NULL;

	TRY(sample_source_open(request->input ?: "perf.data", &stderr_notices, &source));
	TRY(request->label ? sample_source_keep_label(source, request->label) : NULL);
	TRY(request->reading->print(source, request->reading->settings, sink));
	return sink_flush(sink);
}

int reading_run(struct arguments *arguments, const struct reading *reading)
{
	struct request request = { .reading = reading };
	struct sink sink = { .fd = STDOUT_FILENO, .name = "standard output" };
	struct tacho_error *error = arguments_apply(arguments, apply, &request);

	if (error)
		return arguments_fail(arguments, error);
	error = read_and_print(&request, &sink);
	if (sink.fd != STDOUT_FILENO)
		close(sink.fd);
	buffer_deinit(&sink.text);
	return fail(error, EXIT_FAILURE);
}
