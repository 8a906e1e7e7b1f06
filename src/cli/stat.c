/* tacho stat */
#include "export/stat.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/safe_path.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/values.h"
#include "recording/format.h"

/* The first few are the values of enum aggregation. */
enum {
	OPTION_EVENT = BY_THREAD + 1,
	OPTION_DETAIL,
	OPTION_TOPDOWN,
	OPTION_PID,
	OPTION_TID,
	OPTION_ALL_CPUS,
	OPTION_CPUS,
	OPTION_CGROUP,
	OPTION_NO_INHERIT,
	OPTION_METRIC,
	OPTION_INTERVAL,
	OPTION_INTERVAL_COUNT,
	OPTION_SUMMARY,
	OPTION_REPEAT,
	OPTION_DELAY,
	OPTION_TIMEOUT,
	OPTION_CONTROL,
	OPTION_PRE,
	OPTION_POST,
	OPTION_OUTPUT,
	OPTION_APPEND,
	OPTION_CSV,
	OPTION_JSON,
	OPTION_BIG_NUMBERS,
	OPTION_PLAIN_NUMBERS,
};

struct settings {
	struct stat_options options;
	struct stat_columns columns;
	struct stat_printer printer;
	ARRAY(const char *) metrics;
	unsigned detail;
	const char *output;
	bool appends, has_cgroups;
};

static void settings_deinit(struct settings *settings)
{
	array_each(formula, &settings->printer.formulas)
		formula_deinit(formula);
	free(settings->printer.formulas.items);
	sink_deinit(&settings->printer.sink);
	if (settings->printer.sink.fd != STDERR_FILENO)
		close(settings->printer.sink.fd);
	free(settings->metrics.items);
	free(settings->options.processes.items);
	free(settings->options.threads.items);
	stat_columns_deinit(&settings->columns);
}

static struct tacho_error *apply_format(const struct arguments *arguments,
					struct stat_printer *printer)
{
	enum stat_format format = arguments->value ? STAT_CSV : STAT_JSON;

	if (printer->format != STAT_TABLE && printer->format != format)
		return error_advise(error_new(EINVAL, "-x and -j cannot be used together"),
				    "choose CSV or JSON");
	printer->format = format;
	printer->separator =
		arguments->value && same_string(arguments->value, "\\t") ? "\t" : arguments->value;
	return NULL;
}

static void apply_plain(const struct arguments *arguments, struct settings *settings)
{
	struct stat_options *options = &settings->options;
	const char *value = arguments->value;
	int id = arguments->option->id;

	switch (id) {
	case OPTION_DETAIL:
		settings->detail++;
		break;
	case OPTION_ALL_CPUS:
		options->cpus = options->cpus ?: "all";
		break;
	case OPTION_CPUS:
		options->cpus = value;
		break;
	case OPTION_NO_INHERIT:
		options->inherits = false;
		break;
	case OPTION_SUMMARY:
		options->wants_summary = true;
		break;
	case OPTION_CONTROL:
		options->control = value;
		break;
	case OPTION_PRE:
		options->pre = value;
		break;
	case OPTION_POST:
		options->post = value;
		break;
	case OPTION_OUTPUT:
		settings->output = value;
		break;
	case OPTION_APPEND:
		settings->appends = true;
		break;
	case OPTION_BIG_NUMBERS:
	case OPTION_PLAIN_NUMBERS:
		settings->printer.groups_digits = id == OPTION_BIG_NUMBERS;
		break;
	default:
		options->aggregation = id;
	}
}

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct settings *settings = context;
	struct stat_options *options = &settings->options;

	switch (arguments->option->id) {
	case OPTION_EVENT:
		return stat_columns_add(&settings->columns, arguments->value);
	case OPTION_TOPDOWN:
		return stat_columns_add_topdown(&settings->columns);
	case OPTION_PID:
		return value_ids(arguments, &options->processes);
	case OPTION_TID:
		return value_ids(arguments, &options->threads);
	case OPTION_CGROUP:
		settings->has_cgroups = true;
		TRY(settings->columns.count ? NULL : stat_columns_complete(&settings->columns, 0));
		return stat_columns_assign_cgroups(&settings->columns, arguments->value);
	case OPTION_METRIC:
		return array_add(&settings->metrics, arguments->value) ? NULL : error_no_memory();
	case OPTION_INTERVAL:
		return value_milliseconds(arguments, &options->interval);
	case OPTION_DELAY:
		return value_delay(arguments, &options->delay);
	case OPTION_TIMEOUT:
		return value_milliseconds(arguments, &options->timeout);
	case OPTION_INTERVAL_COUNT:
		return arguments_number(arguments, 0, UINT32_MAX, &options->interval_count);
	case OPTION_REPEAT:
		return arguments_number(arguments, 0, UINT32_MAX, &options->runs);
	case OPTION_CSV:
	case OPTION_JSON:
		return apply_format(arguments, &settings->printer);
	default:
		apply_plain(arguments, settings);
		return NULL;
	}
}

static struct tacho_error *check_combination(const struct settings *settings)
{
	const struct stat_options *options = &settings->options;
	bool has_ids = options->processes.count || options->threads.count,
	     by_thread = options->aggregation == BY_THREAD;
	const struct conflict conflicts[] = {
		{ stat_counts_command(options) && !*options->command, "there is nothing to count",
		  "name a command, as in `tacho stat -- ./program`, or give -p, -t, -a, -C or -G" },
		{ has_ids && options->cpus, "-p and -t cannot be used with -a, -C or -G",
		  "count either threads or CPUs" },
		{ options->aggregation != BY_TOTAL && !by_thread && !options->cpus,
		  "counts by CPU, core, die, socket or node need CPUs to count on",
		  "add -a or -C" },
		{ by_thread && options->cpus &&
			  (settings->has_cgroups || !same_string(options->cpus, "all")),
		  "--per-thread cannot be used with -C or -G",
		  "use it with a command, -p, -t or -a" },
		{ options->interval_count && !options->interval, "--interval-count needs intervals",
		  "add -I MILLISECONDS" },
		{ options->runs != 1 && !*options->command, "-r needs a command to repeat",
		  "add one, such as `-- sleep 1`" },
		{ options->delay == UINT64_MAX && !options->control,
		  "-D -1 would never start counting", "add --control, or give a delay" },
	};

	return arguments_first_conflict(conflicts, COUNT_OF(conflicts));
}

static bool is_same_file(int fd, int other_fd)
{
	struct stat status, other;

	return fstat(fd, &status) == 0 && fstat(other_fd, &other) == 0 &&
	       status.st_dev == other.st_dev && status.st_ino == other.st_ino;
}

/* It is emptied only when there is something to put in its place. */
static struct tacho_error *open_output(struct settings *settings)
{
	const char *path = settings->output;

	if (file_starts_with(path, FILE_MAGIC))
		return error_advise(
			error_new(EEXIST, "%s is a recording, and would be destroyed", path),
			"name another file with -o");
	int fd = safe_path_open(path, O_WRONLY | O_CREAT | O_APPEND);

	if (fd < 0)
		return safe_path_error(
			errno, "write", path,
			"use -o to name a file in a directory that you can write to");
	settings->appends |= is_same_file(fd, STDOUT_FILENO) || is_same_file(fd, STDERR_FILENO);
	settings->printer.sink = (struct sink){ .fd = fd, .name = path };
	return NULL;
}

static struct tacho_error *show(void *context, const struct stat_table *table)
{
	struct settings *settings = context;
	struct sink *sink = &settings->printer.sink;
	time_t started = time(NULL) - (time_t)((table->timestamp ?: table->times.elapsed) / SECOND);

	if (settings->output) {
		if (!settings->appends && ftruncate(sink->fd, 0) && errno != EINVAL)
			return error_os(errno, "cannot empty %s", sink->name);
		/* Scripts written for perf skip these two lines. JSON would not parse with them. */
		if (settings->printer.format != STAT_JSON)
			buffer_printf(&sink->text, "# started on %s\n", ctime(&started));
		settings->output = NULL;
	}
	return export_stat(&settings->printer, table);
}

static struct tacho_error *read_settings(struct arguments *arguments, struct settings *settings)
{
	struct stat_options *options = &settings->options;
	struct stat_printer *printer = &settings->printer;

	TRY(arguments_apply(arguments, apply, settings));
	options->command = arguments->rest;
	if (settings->has_cgroups && !options->cpus)
		options->cpus = "all";
	TRY(check_combination(settings));
	TRY(stat_columns_complete(&settings->columns, settings->detail));
	TRY(stat_columns_group(&settings->columns));
	array_each(text, &settings->metrics) {
		if (!array_add(&printer->formulas, (struct formula){ 0 }))
			return error_no_memory();
		TRY(formula_parse(&printer->formulas.items[printer->formulas.count - 1], *text,
				  &settings->columns));
	}
	if (settings->output && same_string(settings->output, "-"))
		settings->output = NULL;
	/* A notice would be taken for a line of counts. */
	if (printer->format != STAT_TABLE && !settings->output && !isatty(STDERR_FILENO))
		options->notices = NULL;
	return settings->output ? open_output(settings) : NULL;
}

static int run(struct arguments *arguments)
{
	scoped(settings_deinit) struct settings settings = {
		.options = { .columns = &settings.columns,
			     .inherits = true,
			     .runs = 1,
			     .notices = &stderr_notices,
			     .show = show,
			     .context = &settings },
		.printer = { .options = &settings.options,
			     .groups_digits = true,
			     .sink = { .fd = STDERR_FILENO, .name = "standard error" } },
	};
	int status = 0;
	struct tacho_error *error =
		read_settings(arguments, &settings) ?: stat_run(&settings.options, &status);

	return error ? fail(error, status ?: EXIT_OWN_FAILURE) : status;
}

static const struct option options[] = {
	{ OPTION_EVENT, 'e', "event", VALUE_REQUIRED, "EVENTS",
	  .help = "what to count, separated by commas; also duration_time, user_time and "
		  "system_time" },
	{ OPTION_DETAIL, 'd', "detailed", .help = "add cache events; up to three times" },
	{ OPTION_TOPDOWN, 0, "topdown",
	  .help = "the shares of the pipeline's slots: retiring, bad speculation, frontend and "
		  "backend bound" },
	{ OPTION_METRIC, 0, "metric", VALUE_REQUIRED, "NAME=EXPR",
	  .help = "add a metric of your own" },
	{ OPTION_PID, 'p', "pid", VALUE_REQUIRED, "PIDS", .help = "count running processes" },
	{ OPTION_TID, 't', "tid", VALUE_REQUIRED, "TIDS", .help = "count running threads" },
	{ OPTION_ALL_CPUS, 'a', "all-cpus", .help = "count everything on all CPUs" },
	{ OPTION_CPUS, 'C', "cpu", VALUE_REQUIRED, "CPUS",
	  .help = "count everything on these, as in 0,2-3" },
	{ OPTION_CGROUP, 'G', "cgroup", VALUE_REQUIRED, "NAMES",
	  .help = "count the events before it in one cgroup, or in one each" },
	{ OPTION_NO_INHERIT, 'i', "no-inherit", .help = "leave out new threads and children" },
	{ BY_CPU, 'A', "no-aggr", .help = "a row for each CPU" },
	{ BY_CORE, 0, "per-core", .help = "a row for each core" },
	{ BY_DIE, 0, "per-die", .help = "a row for each die" },
	{ BY_SOCKET, 0, "per-socket", .help = "a row for each socket" },
	{ BY_NODE, 0, "per-node", .help = "a row for each NUMA node" },
	{ BY_THREAD, 0, "per-thread", .help = "a row for each thread" },
	{ OPTION_INTERVAL, 'I', "interval-print", VALUE_REQUIRED, "MS",
	  .help = "print the counts of each interval" },
	{ OPTION_INTERVAL_COUNT, 0, "interval-count", VALUE_REQUIRED, "N",
	  .help = "stop after N intervals" },
	{ OPTION_SUMMARY, 0, "summary", .help = "print the totals after the intervals" },
	{ OPTION_REPEAT, 'r', "repeat", VALUE_REQUIRED, "N",
	  .help = "the mean of N runs; 0 for until Ctrl-C" },
	{ OPTION_DELAY, 'D', "delay", VALUE_REQUIRED, "MS",
	  .help = "wait before counting; -1 to wait for --control" },
	{ OPTION_TIMEOUT, 0, "timeout", VALUE_REQUIRED, "MS", .help = "stop after that long" },
	{ OPTION_CONTROL, 0, "control", VALUE_REQUIRED, "CHANNEL",
	  .help = "take enable, disable and stop from fifo:CTL[,ACK] or fd:CTL[,ACK]" },
	{ OPTION_PRE, 0, "pre", VALUE_REQUIRED, "SCRIPT", .help = "run this before each run" },
	{ OPTION_POST, 0, "post", VALUE_REQUIRED, "SCRIPT", .help = "run this after each run" },
	{ OPTION_CSV, 'x', "field-separator", VALUE_REQUIRED, "SEP", .help = "print CSV" },
	{ OPTION_JSON, 'j', "json-output", .help = "print a JSON object for each line" },
	{ OPTION_OUTPUT, 'o', "output", VALUE_REQUIRED, "FILE",
	  .help = "write there, not to standard error" },
	{ OPTION_APPEND, 0, "append", .help = "add to that file" },
	{ OPTION_BIG_NUMBERS, 'B', "big-num", .help = "group digits in the table (the default)" },
	{ OPTION_PLAIN_NUMBERS, 0, "no-big-num", .help = "do not group them" },
	{ 0 },
};

const struct command command_stat = {
	.name = "stat",
	.summary = "count events of a command or a running system",
	.usage = "[OPTIONS] [-- COMMAND [ARGUMENTS]]",
	.description =
		"Counts events and prints them to standard error, as `perf stat` does. With -p,\n"
		"-t, -a, -C or -G it counts until the command, the target or Ctrl-C ends it.\n",
	.examples = "  tacho stat -- ./program\n"
		    "  tacho stat --per-thread -I 1000 -p 1234\n"
		    "  tacho stat -r 10 -x, -e task-clock,page-faults -- ./program\n"
		    "  tacho stat --metric 'faults per ms=page-faults/task-clock' -- ./program\n",
	.options = options,
	.flags_of_perf =
		" -b --bpf-prog -c --scale -g --group -M --metrics -n --null -S --sync -T "
		"--transaction -v --verbose --all-kernel --all-user --bpf-counters --cputype "
		"--filter --for-each-cgroup --hybrid-merge --interval-clear --iostat --log-fd "
		"--metric-no-group --metric-no-merge --metric-only --no-csv-summary --no-merge "
		"--no-scale --percore-show-thread --quiet --smi-cost --table --td-level ",
	.passes_on_status = true,
	.run = run,
};
