/* tacho compare */
#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/values.h"
#include "compare/limit.h"
#include "compare/metrics.h"
#include "compare/output.h"
#include "compare/rounds.h"
#include "export/columns.h"
#include "export/sink.h"

enum {
	OPTION_RUNS = 1,
	OPTION_WARMUP,
	OPTION_SHELL,
	OPTION_EVENT,
	OPTION_ON,
	OPTION_FAIL_ABOVE,
	OPTION_TIME_LIMIT,
	OPTION_JSON,
};

enum {
	BAR_WIDTH = 25,
	EXIT_UNDECIDED = 3
};

#define DEFAULT_TIME_LIMIT (60 * SECOND)

struct settings {
	struct comparison comparison;
	struct round_options rounds;
	ARRAY(const char *) lines;
	const char *on;
	bool in_shell, as_json;
};

static struct tacho_error *apply_limit(const struct arguments *arguments, double *limit)
{
	char *end;

	*limit = strtod(arguments->value, &end) / 100;
	if (!isdigit((unsigned char)*arguments->value) || end[*end == '%'] || !isfinite(*limit))
		return arguments_bad_value(arguments, "a percentage, such as 5%% or 0.5%%");
	return NULL;
}

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct settings *settings = context;

	switch (arguments->option->id) {
	case OPTION_RUNS:
		return arguments_number(arguments, 1, MOST_RUNS, &settings->rounds.runs);
	case OPTION_WARMUP:
		return arguments_number(arguments, 0, MOST_RUNS, &settings->rounds.warmup);
	case OPTION_SHELL:
		settings->in_shell = true;
		return NULL;
	case OPTION_EVENT:
		return tacho_events_add(settings->comparison.events, arguments->value);
	case OPTION_ON:
		settings->on = arguments->value;
		return NULL;
	case OPTION_FAIL_ABOVE:
		settings->comparison.has_limit = true;
		return apply_limit(arguments, &settings->comparison.limit);
	case OPTION_TIME_LIMIT:
		settings->rounds.time_limit_ns = parse_duration(arguments->value, SECOND);
		return settings->rounds.time_limit_ns
			       ? NULL
			       : arguments_bad_value(arguments, "a time, such as 90, 30s or 5m");
	default:
		settings->as_json = true;
		return NULL;
	}
}

/* Each command is one word, so options may come among them. */
static struct tacho_error *read_words(struct arguments *arguments, struct settings *settings)
{
	while (*arguments->rest) {
		TRY(arguments_apply(arguments, apply, settings));
		if (*arguments->rest && !array_add(&settings->lines, *arguments->rest++))
			return error_no_memory();
	}
	return NULL;
}

static struct tacho_error *plan_looks(struct comparison *comparison, struct round_options *rounds)
{
	bool is_fixed = rounds->runs && !rounds->time_limit_ns;

	if (rounds->time_limit_ns && !comparison->has_limit)
		return error_advise(error_new(EINVAL, "--time-limit needs something to decide"),
				    "add --fail-above, or set the number of runs with --runs");
	if (comparison->has_limit && is_fixed && rounds->runs < FEWEST_RUNS_TO_TELL)
		return error_advise(error_new(EINVAL, "--fail-above cannot judge so few runs"),
				    "give --runs %d or more", FEWEST_RUNS_TO_TELL);
	comparison->looks = comparison->has_limit && !is_fixed ? MANY_LOOKS : ONE_LOOK;
	rounds->time_limit_ns = rounds->time_limit_ns ?: DEFAULT_TIME_LIMIT;
	return NULL;
}

static struct tacho_error *read_settings(struct arguments *arguments, struct settings *settings)
{
	struct comparison *comparison = &settings->comparison;

	TRY(tacho_events_parse(NULL, &comparison->events));
	TRY(read_words(arguments, settings));
	if (settings->lines.count < 2)
		return error_advise(
			error_new(EINVAL, "a comparison needs two commands or more"),
			"quote each, as in `tacho compare './old input' './new input'`");
	TRY(plan_looks(comparison, &settings->rounds));
	array_each(line, &settings->lines)
		TRY(comparison_add(comparison, *line, settings->in_shell));
	if (!tacho_events_count(comparison->events))
		TRY(metrics_add_defaults(comparison, &stderr_notices));
	return settings->on ? metrics_judge_by(comparison, settings->on) : NULL;
}

/* It draws only what has changed, as a busy terminal would disturb the runs. */
static void draw_bar(void *context, bool is_warmup, double done)
{
	int *drawn = context, filled = (int)(done * BAR_WIDTH), state = 2 * filled + is_warmup;
	char bar[BAR_WIDTH + 1] = "";

	if (state == *drawn)
		return;
	*drawn = state;
	memset(bar, '#', (size_t)filled);
	fprintf(stderr, "\r%-10s [%-*s]", is_warmup ? "warming up" : "measuring", BAR_WIDTH, bar);
}

static struct tacho_error *measure(struct settings *settings)
{
	struct round_options rounds = settings->rounds;
	int drawn = -1;

	TRY(metrics_settle(&settings->comparison));
	rounds.show_progress = isatty(STDERR_FILENO) ? draw_bar : NULL;
	rounds.context = &drawn;
	struct tacho_error *error = rounds_run(&settings->comparison, &rounds);

	if (drawn >= 0)
		fputs("\r\033[K", stderr);
	return error;
}

static struct tacho_error *print(const struct settings *settings)
{
	scoped(sink_deinit) struct sink sink = STANDARD_OUTPUT;

	columns_set_locale();
	if (settings->as_json)
		comparison_add_json(&sink.text, &settings->comparison);
	else
		comparison_add_table(&sink.text, &settings->comparison);
	return sink_flush(&sink);
}

static int compare(struct settings *settings)
{
	const struct comparison *comparison = &settings->comparison;
	struct tacho_error *error = measure(settings) ?: print(settings);

	if (!error && comparison->was_interrupted)
		error = error_new(EINTR, "interrupted: these are the results so far");
	if (error || !comparison->has_limit)
		return fail(error, EXIT_FAILURE);
	return fail(limit_explain(comparison),
		    limit_outcome(comparison) == OUTCOME_ABOVE ? EXIT_FAILURE : EXIT_UNDECIDED);
}

static int run(struct arguments *arguments)
{
	struct settings settings = { .rounds = { .warmup = 1, .notices = &stderr_notices } };
	struct tacho_error *error = read_settings(arguments, &settings);
	int status = error ? arguments_fail(arguments, error) : compare(&settings);

	comparison_deinit(&settings.comparison);
	free(settings.lines.items);
	return status;
}

static const struct option options[] = {
	{ OPTION_RUNS, 'r', "runs", VALUE_REQUIRED, "N",
	  .help = "measured runs of each command (default: as many as take five seconds in all, "
		  "and at least 5)" },
	{ OPTION_WARMUP, 'w', "warmup", VALUE_REQUIRED, "N",
	  .help = "runs of each command before measuring (default: 1)" },
	{ OPTION_SHELL, 0, "shell", .help = "run the commands through sh -c" },
	{ OPTION_EVENT, 'e', "event", VALUE_REQUIRED, "EVENTS",
	  .help = "what to count, separated by commas (default: the usual events that can be "
		  "counted here)" },
	{ OPTION_ON, 0, "on", VALUE_REQUIRED, "METRIC",
	  "what decides: wall-time (the default), cpu-time, peak-memory or an event",
	  CHOICES("wall-time", "cpu-time", "peak-memory") },
	{ OPTION_FAIL_ABOVE, 0, "fail-above", VALUE_REQUIRED, "PERCENT",
	  .help = "exit with 1 if a command is worse than the first by more than this, 0 if none "
		  "is, and 3 if it cannot tell" },
	{ OPTION_TIME_LIMIT, 0, "time-limit", VALUE_REQUIRED, "TIME",
	  .help = "how long to go on measuring while --fail-above cannot tell (default: 60s; with "
		  "--runs, not beyond those)" },
	{ OPTION_JSON, 0, "json", .help = "print one JSON object" },
	{ 0 },
};

const struct command command_compare = {
	.name = "compare",
	.summary = "tell whether one command is faster than another",
	.usage = "[OPTIONS] 'COMMAND' 'COMMAND'...",
	.description = "Runs the commands in turn with their output discarded, and shows how each\n"
		       "differs from the first in time, memory and counts, with a 95% confidence\n"
		       "interval.\n",
	.examples = "  tacho compare './old input.txt' './new input.txt'\n"
		    "  tacho compare --shell 'sort big | uniq' 'sort -u big'\n"
		    "  tacho compare --fail-above 2% --on instructions ./old ./new\n",
	.options = options,
	.takes_operands = true,
	.run = run,
};
