/* tacho export */
#include <fcntl.h>

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "export/folded.h"

enum {
	OPTION_FORMAT = FIRST_OWN_OPTION,
	OPTION_OUTPUT,
	OPTION_WEIGHT
};

enum {
	WEIGHT_DEFAULT = -1,
	WEIGHT_SAMPLES,
	WEIGHT_PERIOD
};

struct settings {
	const char *output;
	int format, weight;
};

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	static const char *const formats[] = { "folded", NULL };
	static const char *const weights[] = { "samples", "period", NULL };
	struct settings *settings = context;

	switch (arguments->option->id) {
	case OPTION_FORMAT:
		return arguments_choice(arguments, formats, &settings->format);
	case OPTION_WEIGHT:
		return arguments_choice(arguments, weights, &settings->weight);
	default:
		settings->output = same_string(arguments->value, "-") ? NULL : arguments->value;
		return NULL;
	}
}

static struct tacho_error *redirect(struct sink *sink, const char *path)
{
	if (file_starts_with(path, FILE_MAGIC))
		return error_advise(
			error_new(EEXIST, "%s is a recording, and would be destroyed", path),
			"-i names the recording to read, and -o another file");
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	if (fd < 0)
		return error_advise(error_os(errno, "cannot write %s", path),
				    "use -o to name a file in a directory that you can write to");
	sink->fd = fd;
	sink->name = path;
	sink->before_writing = NULL;
	return NULL;
}

static struct tacho_error *print(struct sample_source *source, void *context, struct sink *sink)
{
	const struct settings *settings = context;
	scoped(profile_deinit) struct profile profile = { 0 };

	TRY(profile_load(&profile, source));
	if (!profile.sections.count)
		return NULL;
	const struct section *first = profile.sections.items;
	/* Waits differ in length, so counting them would not show where the time went. */
	bool by_period = settings->weight == WEIGHT_DEFAULT ? section_has_waits(first)
							    : settings->weight == WEIGHT_PERIOD;

	if (profile.sections.count > 1)
		notice(&stderr_notices, "exporting %s%s; --event chooses another event",
		       first->event->name, section_has_waits(first) ? " and the waits" : "");
	if (settings->output)
		TRY(redirect(sink, settings->output));
	return export_folded(&profile, first, by_period, sink);
}

static int run(struct arguments *arguments)
{
	struct settings settings = { .weight = WEIGHT_DEFAULT };

	return reading_run(
		arguments,
		&(struct reading){ .apply = apply, .print = print, .settings = &settings });
}

static const struct option options[] = {
	{ OPTION_FORMAT, 0, "format", VALUE_REQUIRED, "FORMAT", "folded (the default)" },
	{ OPTION_OUTPUT, 'o', "output", VALUE_REQUIRED, "FILE",
	  "write there, not to standard output" },
	{ OPTION_WEIGHT, 0, "weight", VALUE_REQUIRED, "UNIT",
	  "samples, or period: the event's own units, nanoseconds for a clock (default: period if "
	  "there are waits, else samples)" },
	{ 0 },
};

const struct command command_export = {
	.name = "export",
	.summary = "convert a recording for other tools",
	.usage = "--format FORMAT [OPTIONS]",
	.description =
		"Converts a recording. Folded stacks, which flame graph tools read, are lines of\n"
		"\"thread;outermost;...;innermost COUNT\".\n",
	.examples = "  tacho export --format folded > stacks.txt\n"
		    "  tacho export --format folded --event page-faults --weight period\n",
	.options = options,
	.shared_options = reading_options,
	.run = run,
};
