/* tacho report */
#include "export/report.h"

#include "base/scoped.h"
#include "base/text.h"
#include "cli/reading.h"

enum {
	OPTION_STDIO = FIRST_OWN_OPTION,
	OPTION_CALL_GRAPH,
	OPTION_PERCENT_LIMIT
};

struct settings {
	struct report_options options;
};

static bool parse_percent(const char *text, double *out)
{
	char *end;

	*out = strtod(text, &end);
	return end != text && (!*end || same_string(end, "%")) && *out >= 0 && *out <= 100;
}

/* perf's list of words in any order, as far as they apply. */
static struct tacho_error *apply_call_graph(const struct arguments *arguments,
					    struct report_options *options)
{
	scoped_memory char *words = strdup(arguments->value ?: "caller");
	bool wanted = true;

	if (!words)
		return error_no_memory();
	options->tree = REPORT_CALLERS_FIRST;
	for (char *rest = words; rest;) {
		const char *word = strsep(&rest, ",");

		if (same_string(word, "none"))
			wanted = false;
		else if (same_string(word, "callee"))
			options->tree = REPORT_CALLEES_FIRST;
		else if (!same_string(word, "caller") && !same_string(word, "graph") &&
			 !parse_percent(word, &options->tree_limit))
			return arguments_bad_value(arguments, "none, caller or callee");
	}
	if (!wanted)
		options->tree = REPORT_NO_TREE;
	return NULL;
}

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct settings *settings = context;
	struct report_options *options = &settings->options;

	if (arguments->option->id == OPTION_CALL_GRAPH)
		return apply_call_graph(arguments, options);
	if (arguments->option->id != OPTION_PERCENT_LIMIT)
		return NULL;
	if (!parse_percent(arguments->value, &options->table_limit))
		return arguments_bad_value(arguments, "a percentage from 0 to 100");
	options->tree_limit = options->table_limit;
	return NULL;
}

static struct tacho_error *print(struct sample_source *source, void *context, struct sink *sink)
{
	const struct settings *settings = context;
	scoped(profile_deinit) struct profile profile = { 0 };

	TRY(profile_load(&profile, source));
	return export_report(&profile, &settings->options, sink);
}

static int run(struct arguments *arguments)
{
	struct settings settings = {
		.options = { .table_limit = -1, .tree_limit = 0.5, .width = reading_output_width() }
	};

	return reading_run(
		arguments,
		&(struct reading){ .apply = apply, .print = print, .settings = &settings });
}

static const struct option options[] = {
	{ OPTION_CALL_GRAPH, 'g', "call-graph", VALUE_IF_NEXT, "ORDER",
	  "add a call tree: caller (from main down), callee (from the hot functions up) or none" },
	{ OPTION_PERCENT_LIMIT, 0, "percent-limit", VALUE_REQUIRED, "N",
	  "show every function with a total of at least N%" },
	{ OPTION_STDIO, 0, "stdio", VALUE_NONE, NULL, "print plain text" },
	{ 0 },
};

const struct command command_report = {
	.name = "report",
	.summary = "show where the time went",
	.usage = "[OPTIONS]",
	.description =
		"Lists the hottest functions. Self is the share spent in a function itself, and\n"
		"Total includes what it calls. Names are shortened to fit the terminal, or the\n"
		"width in COLUMNS.\n",
	.examples = "  tacho report\n"
		    "  tacho report -g caller                   with a call tree\n"
		    "  tacho report -g callee                   who calls the hot functions\n"
		    "  COLUMNS=500 tacho report --percent-limit 0 -i old.data\n",
	.options = options,
	.shared_options = reading_options,
	.flags_of_perf =
		" -b --branch-stack -D --dump-raw-trace -F --fields "
		"-f --force -G --inverted -I --show-info -k --vmlinux -m --modules -M "
		"--disassembler-style -n --show-nr-samples -p --parent -q --quiet -s --sort -S "
		"--symbols -t --field-separator -T --threads -U --hide-unresolved -v --verbose -w "
		"--column-widths -x --exclude-other --children --no-children --demangle "
		"--no-demangle --group --gtk --header --header-only --hierarchy "
		"--kallsyms --max-stack --mem-mode --show-total-period --stats "
		"--symfs --tasks --tui ",
	.run = run,
};
