/* tacho diff */
#include "export/diff.h"

#include "base/text.h"
#include "cli/reading.h"
#include "cli/values.h"

enum {
	OPTION_PERCENT_LIMIT = FIRST_OWN_OPTION,
	OPTION_JSON,
};

struct settings {
	struct diff_options options;
	const char *paths[SIDE_COUNT];
	bool is_json;
};

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct settings *settings = context;

	if (arguments->option->id == OPTION_PERCENT_LIMIT)
		return value_percent(arguments, &settings->options.limit);
	settings->is_json = true;
	return NULL;
}

static struct tacho_error *prepare(struct reading_request *request, void *context)
{
	struct settings *settings = context;
	const struct word_list *paths =
		request->inputs.count ? &request->inputs : &request->operands;

	/* As in perf, one alone is the new side. */
	for (size_t i = 0; i < paths->count && paths->count <= SIDE_COUNT; i++)
		settings->paths[SIDE_COUNT - paths->count + i] = paths->items[i];
	const struct conflict conflicts[] = {
		{ request->inputs.count && request->operands.count,
		  "it is not clear which side -i names", "write tacho diff OLD NEW" },
		{ paths->count > SIDE_COUNT, "tacho diff compares two profiles, not more",
		  "write tacho diff OLD NEW" },
		{ same_string(settings->paths[SIDE_OLD], "-") &&
			  same_string(settings->paths[SIDE_NEW], "-"),
		  "standard input cannot be both sides", "save one of them as a file" },
	};

	return arguments_first_conflict(conflicts, COUNT_OF(conflicts));
}

static struct tacho_error *open_and_print(const struct reading_request *request, void *context,
					  struct sink *sink)
{
	const struct settings *settings = context;
	struct filter filter = difference_reading_filter(&request->filter);
	struct source_options options = request->source;
	scoped(sample_source_release) struct sample_source *old_source = NULL;
	scoped(sample_source_release) struct sample_source *new_source = NULL;
	scoped(profile_deinit) struct profile old = { 0 };
	scoped(profile_deinit) struct profile new = { 0 };
	scoped(difference_deinit) struct difference difference = { 0 };

	options.filter = &filter;
	options.path_count = 1;
	options.paths = &settings->paths[SIDE_OLD];
	TRY(sample_source_open(&options, &old_source));
	options.paths = &settings->paths[SIDE_NEW];
	TRY(sample_source_open(&options, &new_source));
	share_folded_scale(&old_source->shared, &new_source->shared);
	TRY(profile_load(&old, old_source));
	TRY(profile_load(&new, new_source));
	TRY(difference_init(&difference, &old, &new, &request->filter, options.notices));
	return (settings->is_json ? export_diff_json : export_diff)(&difference, &settings->options,
								    sink);
}

static int run(struct arguments *arguments)
{
	struct settings settings = { .options = { .limit = -1, .width = reading_output_width() },
				     .paths = { "perf.data.old", "perf.data" } };

	return reading_run(arguments, &(struct reading_command){ .apply = apply,
								 .prepare = prepare,
								 .open_and_print = open_and_print,
								 .settings = &settings });
}

static const struct option options[] = {
	{ OPTION_PERCENT_LIMIT, 0, "percent-limit", VALUE_REQUIRED, "N",
	  .help = "show every function with at least N% on either side" },
	{ OPTION_JSON, 0, "json", .help = "print one JSON object" },
	{ OPTION_INPUT, 'i', "input", VALUE_REQUIRED, "FILE",
	  .help = "given twice: OLD, and then NEW" },
	/* In perf's diff, -C names threads, and -c is another option altogether. */
	{ OPTION_COMMS, 'C', "comms", VALUE_REQUIRED, "NAMES",
	  .help = "only threads of these names" },
	{ OPTION_CPU, 0, "cpu", VALUE_REQUIRED, "CPUS", .help = "only these CPUs, as 0,2-3" },
	{ 0 },
};

const struct command command_diff = {
	.name = "diff",
	.summary = "show what changed between two recordings",
	.usage = "[OPTIONS] [OLD NEW]",
	.description =
		"Compares two profiles of the same work, function by function, and marks changes\n"
		"that sampling alone could explain. Functions are matched by name, so the program\n"
		"may have been rebuilt. The default is perf.data.old and perf.data: the last two\n"
		"recordings. Filters apply to both.\n",
	.examples = "  tacho diff                               after recording twice\n"
		    "  tacho diff before.data after.data --focus parse\n"
		    "  tacho diff --json --percent-limit 1\n",
	.options = options,
	.shared_options = reading_options,
	.flags_of_perf = " -b --baseline-only -c --compute -D --dump-raw-trace -f --force -F "
			 "--formula -m --modules -o --order -p --period -q --quiet -s --sort -t "
			 "--field-separator -v --verbose --cycles-hist --stream ",
	.takes_operands = true,
	.run = run,
};
