/* tacho export */
#include "base/scoped.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/output_file.h"
#include "cli/reading.h"
#include "export/firefox.h"
#include "export/folded.h"
#include "export/pprof.h"
#include "export/speedscope.h"

enum {
	OPTION_FORMAT = FIRST_OWN_OPTION,
	OPTION_OUTPUT,
	OPTION_WEIGHT,
	OPTION_FULL_COMMAND
};

enum {
	WEIGHT_DEFAULT = -1,
	WEIGHT_SAMPLES,
	WEIGHT_PERIOD
};

enum {
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_FIREFOX,
	FORMAT_SPEEDSCOPE
};

static struct tacho_error *write_folded(const struct exported *exported, struct sink *sink)
{
	return export_folded(&exported->profile, exported->section, exported->by_period, sink);
}

static const char *const format_names[] = { "folded", "pprof", "firefox", "speedscope", NULL };

static const struct format {
	struct tacho_error *(*write)(const struct exported *exported, struct sink *sink);
	unsigned needs;
	bool is_binary, prefers_period;
	bool splits_waits; /* since its viewer counts a sample where it starts */
} formats[] = {
	[FORMAT_FOLDED] = { .write = write_folded },
	[FORMAT_PPROF] = { .write = export_pprof,
			   .needs = PPROF_NEEDS,
			   .is_binary = true,
			   .prefers_period = true },
	[FORMAT_FIREFOX] = { .write = export_firefox,
			     .needs = FIREFOX_NEEDS,
			     .splits_waits = true },
	[FORMAT_SPEEDSCOPE] = { .write = export_speedscope, .needs = SPEEDSCOPE_NEEDS },
};

struct settings {
	const char *output;
	int format, weight;
	bool full_command;
};

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct settings *settings = context;

	switch (arguments->option->id) {
	case OPTION_FORMAT:
		return arguments_choice(arguments, &settings->format);
	case OPTION_WEIGHT:
		return arguments_choice(arguments, &settings->weight);
	case OPTION_FULL_COMMAND:
		settings->full_command = true;
		return NULL;
	default:
		settings->output = same_string(arguments->value, "-") ? NULL : arguments->value;
		return NULL;
	}
}

static struct tacho_error *prepare(struct reading_request *request, void *context)
{
	const struct settings *settings = context;
	const struct format *format = &formats[settings->format];

	request->source.wants_lines = format->needs & NEEDS_LINES;
	if (format->is_binary && !settings->output && isatty(STDOUT_FILENO))
		return error_advise(error_new(EINVAL, "%s is binary, and would garble the terminal",
					      format_names[settings->format]),
				    "name a file with -o, or redirect the output");
	return NULL;
}

static struct tacho_error *print(struct sample_source *source, void *context, struct sink *sink)
{
	const struct settings *settings = context;
	const struct format *format = &formats[settings->format];
	scoped(exported_deinit) struct exported exported = { 0 };
	scoped(output_file_deinit) struct output_file file = { 0 };

	TRY(exported_load(&exported, source, format->needs));
	const struct section *section = exported.section;

	exported.has_full_command = settings->full_command;
	exported.by_period =
		settings->weight == WEIGHT_DEFAULT
			? format->prefers_period || !section_counts_give_shares(section)
			: settings->weight == WEIGHT_PERIOD;
	TRY(format->splits_waits && exported.by_period ? exported_split_waits(&exported) : NULL);
	if (exported.profile.sections.count > 1)
		notice(&stderr_notices, "exporting %s%s; --event chooses another event",
		       section->event->name, section_has_waits(section) ? " and the waits" : "");
	if (!section->totals.samples && settings->format != FORMAT_FOLDED)
		notice(&stderr_notices, "the profile is empty: there are no samples%s",
		       source->is_filtered ? " that match the filters" : "");
	reading_show_limits(source);
	TRY(settings->output ? output_file_open(&file, settings->output) : NULL);
	TRY(format->write(&exported, settings->output ? &file.sink : sink));
	return settings->output ? output_file_finish(&file) : NULL;
}

static int run(struct arguments *arguments)
{
	struct settings settings = { .weight = WEIGHT_DEFAULT };

	return reading_run(arguments, &(struct reading_command){ .apply = apply,
								 .prepare = prepare,
								 .print = print,
								 .settings = &settings });
}

static const struct option options[] = {
	{ OPTION_FORMAT, 0, "format", VALUE_REQUIRED, "FORMAT",
	  "folded (the default), pprof, firefox or speedscope", format_names },
	{ OPTION_OUTPUT, 'o', "output", VALUE_REQUIRED, "FILE",
	  .help = "write there, not to standard output" },
	{ OPTION_WEIGHT, 0, "weight", VALUE_REQUIRED, "UNIT",
	  "samples, or period: the event's own units, nanoseconds for a clock (default: samples "
	  "if all have one period and the format is not pprof, else period)",
	  CHOICES([WEIGHT_SAMPLES] = "samples", [WEIGHT_PERIOD] = "period") },
	{ OPTION_FULL_COMMAND, 0, "full-command",
	  .help = "include all of the command's arguments, not only those that name files" },
	{ 0 },
};

const struct command command_export = {
	.name = "export",
	.summary = "convert a recording for other tools",
	.usage = "[--format FORMAT] [OPTIONS]",
	.description =
		"Converts a recording. Folded stacks, which flame graph tools read, are lines of\n"
		"\"thread;outermost;...;innermost COUNT\". pprof is for `go tool pprof`, "
		"Pyroscope\n"
		"and Parca; firefox and speedscope are for the viewers of those names.\n",
	.examples = "  tacho export --format folded > stacks.txt\n"
		    "  tacho export --format folded --event page-faults --weight period\n"
		    "  tacho export --format pprof -o profile.pb.gz\n"
		    "  tacho export --format firefox -o profile.json\n",
	.options = options,
	.shared_options = reading_options,
	.run = run,
};
