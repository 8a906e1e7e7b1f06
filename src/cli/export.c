/* tacho export */
#include "base/scoped.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/output_file.h"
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

static struct tacho_error *print(struct sample_source *source, void *context, struct sink *sink)
{
	const struct settings *settings = context;
	scoped(profile_deinit) struct profile profile = { 0 };
	scoped(output_file_deinit) struct output_file file = { 0 };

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
	TRY(settings->output ? output_file_open(&file, settings->output) : NULL);
	TRY(export_folded(&profile, first, by_period, settings->output ? &file.sink : sink));
	return settings->output ? output_file_finish(&file) : NULL;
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
