/* tacho record */
#include <ctype.h>

#include "base/scoped.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/record_summary.h"
#include "recorder/plan.h"
#include "system/allowance.h"

enum {
	OPTION_EVENT = 1,
	OPTION_FREQUENCY,
	OPTION_PERIOD,
	OPTION_STACKS,
	OPTION_CALL_GRAPH,
	OPTION_RING,
	OPTION_COMPRESS,
	OPTION_OUTPUT,
	OPTION_QUIET,
	OPTION_NO_REALTIME,
};

enum {
	DEFAULT_COMPRESSION = 3,
	MOST_COMPRESSION = 22
};

struct settings {
	struct record_options options;
	struct tacho_events events;
	bool stacks_chosen;
};

static struct tacho_error *apply_frequency(const struct arguments *arguments, uint64_t *frequency)
{
	if (!same_string(arguments->value, "max"))
		return arguments_number(arguments, 1, UINT32_MAX, frequency);
	*frequency = allowance_read("").max_sample_rate;
	return NULL;
}

static struct tacho_error *apply_call_graph(const struct arguments *arguments,
					    struct record_options *options)
{
	static const char *const modes[] = { [STACKS_NONE] = "none",
					     [STACKS_UNWOUND] = "dwarf",
					     [STACKS_BY_FRAME_POINTER] = "fp",
					     NULL };
	struct arguments part = *arguments;
	uint64_t copy = 0;
	int mode = STACKS_UNWOUND;

	if (starts_with(arguments->value, "dwarf,")) {
		part.value += strlen("dwarf,");
		TRY(arguments_number(&part, 8, LARGEST_STACK_COPY, &copy));
	} else {
		TRY(arguments_choice(arguments, modes, &mode));
	}
	options->stacks = mode;
	options->stack_copy = align_up(copy, 8);
	return NULL;
}

/* Pages, or bytes with a unit; rounded up to a power of two of pages, as in perf. */
static struct tacho_error *apply_ring_size(const struct arguments *arguments, size_t *size)
{
	static const char units[] = "BKMG";
	const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), largest = BIT(31);
	char *end;
	uint64_t number = strtoull(arguments->value, &end, 10);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	uint64_t bytes = MIN(number, largest + 1) * (unit ? BIT(10 * (unit - units)) : page);

	if (!isdigit((unsigned char)*arguments->value) || end[unit != NULL] || !bytes ||
	    bytes > largest)
		return arguments_bad_value(
			arguments, "a number of pages, or a size such as 512K or 8M, up to 2G");
	*size = power_of_two_above(MAX(bytes, page));
	return NULL;
}

static struct tacho_error *apply_compression(const struct arguments *arguments, int *out)
{
	uint64_t level = DEFAULT_COMPRESSION;

	if (arguments->value)
		TRY(arguments_number(arguments, 0, MOST_COMPRESSION, &level));
	*out = (int)level;
	return NULL;
}

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct settings *settings = context;
	struct record_options *options = &settings->options;

	switch (arguments->option->id) {
	case OPTION_EVENT:
		return events_parse(&settings->events, "", arguments->value);
	case OPTION_FREQUENCY:
		return apply_frequency(arguments, &options->frequency);
	case OPTION_PERIOD:
		return arguments_number(arguments, 1, INT64_MAX, &options->period);
	case OPTION_STACKS:
		if (!settings->stacks_chosen || options->stacks == STACKS_NONE)
			options->stacks = STACKS_UNWOUND;
		settings->stacks_chosen = true;
		return NULL;
	case OPTION_CALL_GRAPH:
		settings->stacks_chosen = true;
		return apply_call_graph(arguments, options);
	case OPTION_RING:
		return apply_ring_size(arguments, &options->ring_size);
	case OPTION_COMPRESS:
		return apply_compression(arguments, &options->compression_level);
	case OPTION_OUTPUT:
		options->output = arguments->value;
		return same_string(options->output, "-")
			       ? arguments_bad_value(arguments,
						     "a file: tacho does not record to a pipe")
			       : NULL;
	case OPTION_QUIET:
		options->notices = NULL;
		return NULL;
	default:
		options->allow_realtime = false;
		return NULL;
	}
}

static struct tacho_error *read_settings(struct arguments *arguments, struct settings *settings)
{
	struct record_options *options = &settings->options;

	TRY(arguments_apply(arguments, apply, settings));
	options->command = arguments->rest;
	if (!*options->command)
		return error_advise(error_new(EINVAL, "there is no command to record"),
				    "name one, as in `tacho record -- ./program ARGUMENTS`");
	if (options->frequency && options->period)
		return error_advise(error_new(EINVAL, "-F and -c cannot be used together"),
				    "give -F for samples a second, or -c for events a sample");
	if (!settings->stacks_chosen)
		options->stacks = options->period ? STACKS_NONE : STACKS_UNWOUND;
	return settings->events.count ? NULL : events_parse(&settings->events, "", "cycles");
}

static int record(const struct record_options *options)
{
	struct record_summary summary;
	struct tacho_error *error = record_command(options, &summary);

	if (error)
		return fail(error, summary.exit_status ?: EXIT_OWN_FAILURE);
	record_summary_show(options, &summary);
	return summary.exit_status;
}

static int run(struct arguments *arguments)
{
	struct settings settings = {
		.options = { .events = &settings.events,
			     .allow_realtime = true,
			     .output = "perf.data",
			     .command_line = arguments->all,
			     .notices = &stderr_notices },
	};
	struct tacho_error *error = read_settings(arguments, &settings);
	int status = error ? arguments_fail(arguments, error) : record(&settings.options);

	events_deinit(&settings.events);
	return status;
}

static const struct option options[] = {
	{ OPTION_EVENT, 'e', "event", VALUE_REQUIRED, "EVENTS",
	  "what to sample, separated by commas (default: cycles, or cpu-clock without a PMU)" },
	{ OPTION_FREQUENCY, 'F', "freq", VALUE_REQUIRED, "HZ",
	  "samples a second, or max (default: 999)" },
	{ OPTION_PERIOD, 'c', "count", VALUE_REQUIRED, "N",
	  "sample every Nth event, with stacks only if -g is given" },
	{ OPTION_STACKS, 'g', NULL, VALUE_NONE, NULL,
	  "record whole stacks (the default without -c)" },
	{ OPTION_CALL_GRAPH, 0, "call-graph", VALUE_REQUIRED, "MODE",
	  "dwarf (as -g; dwarf,BYTES limits the stack that is copied), fp (frame pointers only) or "
	  "none" },
	{ OPTION_RING, 'm', "mmap-pages", VALUE_REQUIRED, "SIZE",
	  "each CPU's ring, in pages or as 512K or 8M (default: to suit the rate)" },
	{ OPTION_COMPRESS, 'z', "compression-level", VALUE_ATTACHED, "N",
	  "compress with zstd, at level 1 to 22 (default: 3)" },
	{ OPTION_OUTPUT, 'o', "output", VALUE_REQUIRED, "FILE",
	  "where to record (default: perf.data); an existing file becomes FILE.old" },
	{ OPTION_QUIET, 'q', "quiet", VALUE_NONE, NULL, "print nothing but errors" },
	{ OPTION_NO_REALTIME, 0, "no-realtime", VALUE_NONE, NULL,
	  "with -c, do not give the readers real-time priority" },
	{ 0 },
};

const struct command command_record = {
	.name = "record",
	.summary = "run a command and sample it, with whole stacks",
	.usage = "[OPTIONS] -- COMMAND [ARGUMENTS]",
	.description =
		"Runs a command and samples it, its threads and its children into a perf.data\n"
		"file. The exit status is the command's, or 125 if tacho itself fails.\n",
	.examples = "  tacho record -- ./program input.txt\n"
		    "  tacho record -F 4000 -z -o build.data -- make -j8\n"
		    "  tacho record -e page-faults -c 1 -g -- ./program    every page fault\n",
	.options = options,
	.flags_of_perf =
		" -a --all-cpus -b --branch-any -B --no-buildid -C --cpu -d --data -D --delay -G "
		"--cgroup -i --no-inherit -I --intr-regs -j --branch-filter -k --clockid -n "
		"--no-samples -N --no-buildid-cache -p --pid -P --period -r --realtime -R "
		"--raw-samples -s --stat -S --snapshot -t --tid -T --timestamp -u --uid -v "
		"--verbose -W --weight --affinity --aio --all-kernel --all-user --all-cgroups "
		"--aux-sample --buildid-all --buildid-mmap --control --dry-run --exclude-perf "
		"--filter --group --kcore --kernel-callchains --max-size --namespaces "
		"--no-buffering --off-cpu --overwrite --per-thread --phys-data --sample-cpu "
		"--strict-freq --switch-events --switch-max-files --switch-output "
		"--switch-output-event --threads --timestamp-filename --user-callchains "
		"--user-regs ",
	.runs_workload = true,
	.run = run,
};
