/* tacho report */
#include "export/report.h"
#include "export/separated.h"

#include <ctype.h>
#include <signal.h>

#include "base/scoped.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/report_browser.h"
#include "cli/values.h"
#include "export/header.h"
#include "export/record_counts.h"
#include "tui/browser.h"

enum {
	OPTION_STDIO = FIRST_OWN_OPTION,
	OPTION_TUI,
	OPTION_SOURCE_PATH,
	OPTION_SORT,
	OPTION_CHILDREN,
	OPTION_NO_CHILDREN,
	OPTION_CALL_GRAPH,
	OPTION_INVERTED,
	OPTION_SAMPLES,
	OPTION_PERIOD,
	OPTION_PERCENT_LIMIT,
	OPTION_MAX_STACK,
	OPTION_SEPARATOR,
	OPTION_QUIET,
	OPTION_JSON,
	OPTION_HEADER,
	OPTION_HEADER_ONLY,
	OPTION_STATS,
};

struct settings {
	struct report_options options;
	uint64_t max_stack;
	bool has_own_keys, has_tree_order, has_tree_limit, has_tree_style;
	bool is_json, has_header, is_header_only, is_stats;
	bool wants_text, wants_browser;
	struct report_browser browser;
};

static int place_among(const char *word, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (same_string(word, words[i]))
			return i;
	return -1;
}

/* `numbers` counts those so far: the first is a threshold, and the second a number of entries. */
static bool apply_tree_word(struct settings *settings, const char *word, int *numbers)
{
	static const char *const styles[] = { "none", "graph", "fractal", "flat", "folded", NULL };
	static const char *const values[] = { "percent", "period", "count", NULL };
	struct tree_options *tree = &settings->options.tree;
	char *end;

	if (place_among(word, styles) >= 0) {
		tree->style = (enum tree_style)place_among(word, styles);
	} else if (place_among(word, values) >= 0) {
		tree->value = (enum tree_value)place_among(word, values);
	} else if (same_string(word, "caller") || same_string(word, "callee")) {
		tree->is_inverted = same_string(word, "callee");
		settings->has_tree_order = true;
	} else if (isdigit((unsigned char)*word) || *word == '.') {
		if (!(*numbers)++)
			return settings->has_tree_limit = parse_percent(word, &tree->limit);
		tree->most = strtoul(word, &end, 10);
		return !*end && *numbers == 2;
	} else {
		return same_string(word, "function");
	}
	return true;
}

/* perf's list of words, in any order. */
static struct tacho_error *apply_call_graph(const struct arguments *arguments,
					    struct settings *settings)
{
	scoped_memory char *words = strdup(arguments->value ?: "graph");
	int numbers = 0;

	if (!words)
		return error_no_memory();
	settings->options.tree.style = TREE_GRAPH;
	settings->has_tree_style = true;
	for (char *rest = words; rest;)
		if (!apply_tree_word(settings, strsep(&rest, ","), &numbers))
			return arguments_bad_value(
				arguments,
				"none, or any of caller or callee; graph, fractal, flat or folded; "
				"percent, period or count; and the least percentage");
	return NULL;
}

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct settings *settings = context;
	struct report_options *options = &settings->options;
	int id = arguments->option->id;

	switch (id) {
	case OPTION_STDIO:
	case OPTION_TUI:
		settings->wants_text = id == OPTION_STDIO;
		settings->wants_browser = id == OPTION_TUI;
		return NULL;
	case OPTION_SOURCE_PATH:
		settings->browser.search.directory = arguments->value;
		return NULL;
	case OPTION_SORT:
		options->keys = (struct sort_keys){ 0 };
		settings->has_own_keys = true;
		return sort_keys_parse(&options->keys, arguments->value);
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		options->order = id == OPTION_CHILDREN ? REPORT_BY_TOTAL : REPORT_SELF_ONLY;
		return NULL;
	case OPTION_CALL_GRAPH:
		return apply_call_graph(arguments, settings);
	case OPTION_INVERTED:
		options->tree.style = settings->has_tree_style ? options->tree.style : TREE_GRAPH;
		options->tree.is_inverted = false;
		settings->has_tree_order = true;
		return NULL;
	case OPTION_PERCENT_LIMIT:
		return value_percent(arguments, &options->limit);
	case OPTION_MAX_STACK:
		return arguments_number(arguments, 1, UINT32_MAX, &settings->max_stack);
	case OPTION_SEPARATOR:
		options->style.separator = arguments->value;
		return *arguments->value && !same_string(arguments->value, ".")
			       ? NULL
			       : arguments_bad_value(arguments, "any text but a dot");
	default:
		options->shows_samples |= id == OPTION_SAMPLES;
		options->shows_period |= id == OPTION_PERIOD;
		options->style.without_titles |= id == OPTION_QUIET;
		settings->is_json |= id == OPTION_JSON;
		settings->has_header |= id == OPTION_HEADER;
		settings->is_header_only |= id == OPTION_HEADER_ONLY;
		settings->is_stats |= id == OPTION_STATS;
		return NULL;
	}
}

/* A flag that was given and that only printed output can follow, or NULL. */
static const char *flag_for_text(const struct settings *settings,
				 const struct reading_request *request)
{
	const struct report_options *options = &settings->options;
	const struct {
		bool is_given;
		const char *name;
	} flags[] = {
		{ settings->has_own_keys &&
			  options->keys.set != (BIT(SORT_FUNCTION) | BIT(SORT_FILE)),
		  "--sort" },
		{ options->order == REPORT_SELF_ONLY, "--no-children" },
		{ options->tree.style != TREE_NONE, "--call-graph" },
		{ options->shows_period, "--show-total-period" },
		{ options->style.separator != NULL, "--field-separator" },
		{ options->style.without_titles, "--quiet" },
		{ settings->max_stack != 0, "--max-stack" },
		{ settings->is_json, "--json" },
		{ settings->has_header, "--header" },
		{ settings->is_header_only, "--header-only" },
		{ settings->is_stats, "--stats" },
		{ request->without_pager && !settings->wants_browser, "--no-pager" },
	};

	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if (flags[i].is_given)
			return flags[i].name;
	return NULL;
}

static bool should_browse(const struct settings *settings, const struct reading_request *request)
{
	if (settings->wants_text)
		return false;
	const char *flag = flag_for_text(settings, request);
	struct tacho_error *obstacle =
		flag ? error_new(EINVAL, "the browser cannot follow %s", flag) : browser_check();

	if (!obstacle)
		return true;
	if (settings->wants_browser)
		notice(&stderr_notices, "%s, so the report is printed",
		       tacho_error_message(obstacle));
	tacho_error_free(obstacle);
	return false;
}

static struct tacho_error *prepare(struct reading_request *request, void *context)
{
	struct settings *settings = context;
	struct report_options *options = &settings->options;
	const struct conflict conflicts[] = {
		{ settings->is_json &&
			  (options->tree.style != TREE_NONE || options->style.separator),
		  "--json has no call trees or separators",
		  "leave out -g and -t; `tacho export` gives whole stacks" },
		{ settings->is_json &&
			  (settings->has_header || settings->is_header_only || settings->is_stats),
		  "--json does not go with --header, --header-only or --stats",
		  "`tacho info --json` describes a recording" },
		{ settings->is_stats && filter_is_set(&request->filter),
		  "--stats counts all records, and takes no filters",
		  "`tacho info` counts the samples that pass a filter" },
	};

	TRY(arguments_first_conflict(conflicts, COUNT_OF(conflicts)));
	settings->wants_browser = should_browse(settings, request);
	if (!settings->has_tree_order)
		options->tree.is_inverted = options->order == REPORT_SELF_ONLY;
	if (!settings->has_tree_limit && options->limit >= 0)
		options->tree.limit = options->limit;
	if (options->limit < 0 && (options->keys.count || settings->is_json ||
				   options->style.separator || options->style.without_titles))
		options->limit = 0;
	request->filter.looks_at_callers = options->order != REPORT_SELF_ONLY;
	request->source.wants_lines =
		settings->wants_browser || (options->keys.set & KEYS_OF_SOURCE);
	return options->keys.count ? NULL : sort_keys_parse(&options->keys, "symbol,dso");
}

static struct tacho_error *print_each_input(const struct source_options *all,
					    const struct settings *settings, struct buffer *out)
{
	for (size_t i = 0; i < all->path_count; i++) {
		struct source_options one = *all;
		scoped(sample_source_release) struct sample_source *source = NULL;
		scoped(census_deinit) struct census census = { 0 };

		one.paths += i;
		one.path_count = 1;
		one.filter = NULL;
		if (all->path_count > 1) {
			buffer_text(out, i ? "\n# " : "# ");
			text_add_printable(out, *one.paths);
			buffer_char(out, '\n');
		}
		if (settings->is_header_only) {
			TRY(sample_source_open(&one, &source));
			export_header(sample_source_description(source), out);
			continue;
		}
		TRY(census_take(&census, *one.paths, all->notices));
		if (settings->has_header)
			export_header(&census.file.description, out);
		export_census(&census, out);
	}
	return NULL;
}

static struct tacho_error *open_and_print(const struct reading_request *request, void *context,
					  struct sink *sink)
{
	struct settings *settings = context;
	struct report_options options = settings->options;
	scoped(sample_source_release) struct sample_source *source = NULL;
	scoped(profile_deinit) struct profile profile = { .keys = options.keys.set,
							  .max_stack = settings->max_stack };

	if (settings->wants_browser) {
		settings->browser.options = &settings->options;
		settings->browser.has_own_keys = settings->has_own_keys;
		return report_browse(&request->source, &settings->browser, sink);
	}
	if (settings->is_header_only || settings->is_stats)
		return print_each_input(&request->source, settings, &sink->text);
	TRY(sample_source_open(&request->source, &source));
	TRY(profile_load(&profile, source));
	if (settings->has_own_keys)
		TRY(sort_keys_check(&options.keys, &profile));
	if (settings->is_json)
		return export_report_json(&profile, &options, sink);
	/* The default's last key, the file. */
	if (!settings->has_own_keys && !profile_has_files(&profile))
		options.keys.count--;
	if (settings->has_header)
		export_header(sample_source_description(source), &sink->text);
	separated_guard(&sink->text, 0, options.style.separator);
	return export_report(&profile, &options, sink);
}

static int run(struct arguments *arguments)
{
	struct settings settings = {
		.options = { .limit = -1, .tree.limit = 0.5, .style.width = reading_output_width() }
	};
	int status =
		reading_run(arguments, &(struct reading_command){ .apply = apply,
								  .prepare = prepare,
								  .open_and_print = open_and_print,
								  .settings = &settings });

	/* A shell stops its script only if the program dies of the signal. */
	if (settings.browser.end_signal)
		raise(settings.browser.end_signal);
	return settings.browser.end_signal ? 128 + settings.browser.end_signal : status;
}

static const struct option options[] = {
	{ OPTION_SORT, 's', "sort", VALUE_REQUIRED, "KEYS",
	  .help = "a row for each comm, pid, tid, cpu, label, dso, symbol, srcfile or srcline, or "
		  "several (default: symbol,dso)" },
	{ OPTION_CHILDREN, 0, "children", .help = "order the rows by Total" },
	{ OPTION_NO_CHILDREN, 0, "no-children", .help = "show Self alone" },
	{ OPTION_CALL_GRAPH, 'g', "call-graph", VALUE_IF_NEXT, "ORDER",
	  "add a call tree: caller (from main down), callee (from the hot functions up) or none; "
	  "perf's other words may follow, as in callee,folded,2,count",
	  CHOICES("caller", "callee", "none") },
	{ OPTION_INVERTED, 'G', "inverted", .help = "the same as -g caller" },
	{ OPTION_SAMPLES, 'n', "show-nr-samples", .help = "add Self as a number of samples" },
	{ OPTION_PERIOD, 0, "show-total-period",
	  .help = "add Self in the event's units, nanoseconds for a clock" },
	{ OPTION_PERCENT_LIMIT, 0, "percent-limit", VALUE_REQUIRED, "N",
	  .help = "show every row with a total of at least N%" },
	{ OPTION_MAX_STACK, 0, "max-stack", VALUE_REQUIRED, "N",
	  .help = "keep each stack's innermost N frames" },
	{ OPTION_SEPARATOR, 't', "field-separator", VALUE_REQUIRED, "TEXT",
	  .help = "put this between the columns, and shorten nothing" },
	{ OPTION_QUIET, 'q', "quiet", .help = "print the rows alone" },
	{ OPTION_JSON, 0, "json", .help = "print the tables as one JSON object" },
	{ OPTION_HEADER, 0, "header", .help = "begin with the machine, command and events" },
	{ OPTION_HEADER_ONLY, 0, "header-only", .help = "print only those" },
	{ OPTION_STATS, 0, "stats", .help = "count the records by type and by event" },
	{ OPTION_STDIO, 0, "stdio", .help = "print plain text, also on a terminal" },
	{ OPTION_TUI, 0, "tui", .help = "open the browser (the default on a terminal)" },
	{ OPTION_SOURCE_PATH, 0, "source-path", VALUE_REQUIRED, "DIR",
	  .help = "in the browser, look here first for source files" },
	{ 0 },
};

const struct command command_report = {
	.name = "report",
	.summary = "show where the time went",
	.usage = "[OPTIONS]",
	.description =
		"Lists the hottest functions. Self is the share spent in a function itself, and\n"
		"Total includes what it calls. On a terminal it opens a browser, in which ? shows\n"
		"the keys, unless an option asks for what only text has. Printed names are\n"
		"shortened to fit the terminal, or the width in COLUMNS.\n",
	.examples = "  tacho report\n"
		    "  tacho report -g caller                   with a call tree\n"
		    "  tacho report -g callee                   who calls the hot functions\n"
		    "  tacho report -g callee -S malloc         who calls this one\n"
		    "  tacho report --sort srcline              the hottest lines\n"
		    "  tacho report --sort tid,dso -n           by thread and binary, with counts\n"
		    "  COLUMNS=500 tacho report --percent-limit 0 -i old.data\n",
	.options = options,
	.shared_options = reading_options,
	.flags_of_perf =
		" -b --branch-stack --branch-history -D --dump-raw-trace -F --fields -f --force -I "
		"--show-info -k --vmlinux -m --modules -M --disassembler-style -p --parent -T "
		"--threads -U --hide-unresolved -v --verbose -w --column-widths -x --exclude-other "
		"--asm-raw --demangle --demangle-kernel --disable-order --full-source-path --group "
		"--group-sort-idx --gtk --hierarchy --ignore-callees --ignore-vmlinux --itrace "
		"--mem-mode --mmaps --no-demangle --ns --objdump --percent-type --prefix "
		"--prefix-strip --pretty --raw-trace --samples --show-cpu-utilization "
		"--show-on-off-events --show-ref-call-graph --skip-empty --socket-filter --source "
		"--stdio-color --stitch-lbr --switch-off --switch-on --symbol-filter --tasks "
		"--time-quantum --total-cycles ",
	.run = run,
};
