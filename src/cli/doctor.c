/* tacho doctor */
#include "cli/arguments.h"
#include "cli/messages.h"
#include "doctor/present.h"
#include "export/sink.h"

static struct tacho_error *examine(void)
{
	scoped(sink_deinit) struct sink sink = STANDARD_OUTPUT;
	scoped(trials_deinit) struct trials trials = { 0 };

	TRY(trials_init(&trials));
	for (const struct check *check = checks; check->title; check++) {
		struct finding finding = check->run(&trials);

		present_finding(check->title, &finding, &sink.text);
	}
	return trials.failed ? error_no_memory() : sink_flush(&sink);
}

static int run(struct arguments *arguments)
{
	struct tacho_error *error = arguments_apply(arguments, NULL, NULL);

	if (!error && *arguments->rest)
		error = error_advise(arguments_unexpected(arguments), "tacho doctor takes none");
	return error ? arguments_fail(arguments, error) : fail(examine(), EXIT_FAILURE);
}

const struct command command_doctor = {
	.name = "doctor",
	.summary = "say what works here, and how to fix the rest",
	.usage = "[OPTIONS]",
	.description =
		"Says what this machine lets you measure. For what it does not, gives the reason\n"
		"and the smallest remedy. It changes nothing.\n",
	.examples = "  tacho doctor\n"
		    "  sudo tacho doctor\n",
	.run = run,
};
