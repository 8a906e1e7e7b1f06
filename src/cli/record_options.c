/* Reads the options of `tacho record`. */
#include "cli/record_options.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/record_table.h"
#include "cli/values.h"
#include "recorder/agent_plan.h"
#include "recorder/ring_plan.h"
#include "system/allowance.h"
#include "system/cgroup.h"

enum {
	DEFAULT_COMPRESSION = 3,
	MOST_COMPRESSION = 22
};

void record_settings_deinit(struct record_settings *settings)
{
	struct record_scope *scope = &settings->options.scope;

	events_deinit(&settings->events);
	events_deinit(&settings->options.rotation.triggers);
	thread_ids_deinit(&scope->processes);
	thread_ids_deinit(&scope->threads);
	free(scope->cgroups.items);
	string_pool_deinit(&settings->strings);
}

static struct tacho_error *refuse_hardware_traces(const char *events)
{
	static const char *const tracers[] = { "intel_pt", "intel_bts", "cs_etm", "arm_spe",
					       "hisi_ptt" };

	for (size_t i = 0; i < COUNT_OF(tracers); i++) {
		const char *found = strstr(events, tracers[i]);

		if (found && (found == events || strchr(",{", found[-1])) &&
		    found[strcspn(found, ":/")] != ':')
			return error_advise(
				error_new(ENOTSUP,
					  "tacho does not record AUX hardware traces, such as %s",
					  tracers[i]),
				"use perf for those");
	}
	return NULL;
}

static struct tacho_error *apply_filter(const struct arguments *arguments,
					struct record_settings *settings)
{
	struct tacho_events *events = &settings->events;
	bool is_applied = false;

	for (size_t i = settings->last_events; i < events->count; i++) {
		const struct event *event = &events->items[i];
		scoped_buffer both = { 0 };

		if (event->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		if (event->filter)
			buffer_printf(&both, "(%s) && (%s)", event->filter, arguments->value);
		TRY(buffer_error(&both));
		TRY(tacho_events_set_filter(
			events, i, event->filter ? buffer_string(&both) : arguments->value));
		is_applied = true;
	}
	return is_applied ? NULL
			  : error_advise(error_new(EINVAL, "--filter follows no tracepoint"),
					 "write it after one, as in -e syscalls:sys_enter_write "
					 "--filter 'fd == 1'");
}

static struct tacho_error *apply_cgroups(const struct arguments *arguments,
					 struct record_settings *settings)
{
	struct record_scope *scope = &settings->options.scope;
	const char *list = arguments->value;
	size_t events = settings->events.count - scope->cgroups.count;

	scope->cpus = scope->cpus ?: "all";
	if (!strchr(list, ',') && !settings->events.count && !settings->cgroup_for_all) {
		settings->cgroup_for_all = list;
		return NULL;
	}
	TRY(cgroup_list_fit(list, &events));
	for (size_t i = 0; i < events; i++) {
		const char *name = cgroup_list_name(list, i, &settings->strings);

		if (!name || !array_add(&scope->cgroups, name))
			return error_no_memory();
	}
	return NULL;
}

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
	struct arguments part = *arguments;
	uint64_t copy = 0;
	int mode = STACKS_UNWOUND;

	if (starts_with(arguments->value, "dwarf,")) {
		part.value += strlen("dwarf,");
		TRY(arguments_number(&part, 8, LARGEST_STACK_COPY, &copy));
	} else {
		TRY(arguments_choice(arguments, &mode));
	}
	options->stacks = mode;
	options->stack_copy = align_up(copy, 8);
	return NULL;
}

/* Rounded up to a power of two of pages, as in perf. */
static struct tacho_error *apply_ring_size(const struct arguments *arguments, size_t *size)
{
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), bytes = parse_size(arguments->value, page);

	if (!bytes || bytes > BIT(31))
		return arguments_bad_value(
			arguments, "a number of pages, or a size such as 512K or 8M, up to 2G");
	*size = round_up_to_power_of_two(MAX(bytes, page));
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

/* As in perf, m is for minutes and M for megabytes. */
static struct tacho_error *apply_switch_output(const struct arguments *arguments,
					       struct rotation *rotation)
{
	const char *when = arguments->value ?: "signal";

	if (same_string(when, "signal"))
		rotation->on_signal = true;
	else if (parse_duration(when, 0))
		rotation->period = parse_duration(when, 0);
	else if (!(rotation->size = parse_size(when, 0)))
		return arguments_bad_value(
			arguments,
			"signal, a size such as 100M or 1G, or a time such as 30s, 10m or 1h");
	return NULL;
}

static struct tacho_error *apply_engine(const struct arguments *arguments, enum engine *engine)
{
	int chosen;

	TRY(arguments_choice(arguments, &chosen));
	*engine = chosen;
	return NULL;
}

/* Among the options still to come. */
static bool mentions_broker(const struct arguments *arguments)
{
	for (char **word = arguments->rest; *word && !same_string(*word, "--"); word++)
		if (starts_with(*word, "--broker"))
			return true;
	return false;
}

/* With the agent, -C says where the command is sampled. */
static struct tacho_error *take_cpu_for_agent(struct record_options *options)
{
	struct cpus cpus;

	if ((options->engine < ENGINE_AGENT && !options->wall) || !options->scope.cpus ||
	    same_string(options->scope.cpus, "all"))
		return NULL;
	TRY(cpus_parse(take(options->scope.cpus), &cpus));
	options->has_agent_cpu = true;
	options->agent_cpu = cpus_next(&cpus, -1);
	return cpus_count(&cpus) == 1
		       ? NULL
		       : error_advise(error_new(EINVAL, "the agent samples on one CPU or on all"),
				      "give -C one number, or drop it");
}

static void apply_plain(const struct arguments *arguments, struct record_settings *settings)
{
	struct record_options *options = &settings->options;
	const char *value = arguments->value;

	switch (arguments->option->id) {
	case OPTION_KEEP_STACKS:
		options->keeps_stacks = true;
		break;
	case OPTION_STACKS:
		if (!settings->stacks_chosen || options->stacks == STACKS_NONE)
			options->stacks = STACKS_UNWOUND;
		settings->stacks_chosen = true;
		break;
	case OPTION_ALL_USER:
		settings->is_user_only = true;
		break;
	case OPTION_USER_STACKS:
		options->user_stacks_only = true;
		break;
	case OPTION_BROKER:
		options->broker = value;
		break;
	case OPTION_WALL:
		options->wall = true;
		break;
	case OPTION_OFF_CPU:
		options->off_cpu = true;
		break;
	case OPTION_DATA:
		options->fields |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
		break;
	case OPTION_SAMPLE_CPU:
		options->fields |= PERF_SAMPLE_CPU;
		break;
	case OPTION_SWITCH_EVENTS:
		options->stores_switches = true;
		break;
	case OPTION_ALL_CPUS:
	case OPTION_CPUS:
		options->scope.cpus = value ?: options->scope.cpus ?: "all";
		break;
	case OPTION_NO_INHERIT:
		options->inherits = false;
		break;
	case OPTION_CONTROL:
		options->control = value;
		break;
	case OPTION_OUTPUT:
		options->output = same_string(value, "-") ? NULL : value;
		break;
	case OPTION_OVERWRITE:
		options->overwrites = true;
		break;
	case OPTION_THREADS:
		options->threads = value && *value ? value : "cpu";
		break;
	case OPTION_NO_CACHE:
		options->fills_cache = options->keeps_kernel_symbols = false;
		break;
	case OPTION_NO_REALTIME:
		options->allow_realtime = false;
		break;
	case OPTION_VERBOSE:
		options->is_verbose = true;
		break;
	default: /* OPTION_QUIET */
		options->notices = NULL;
	}
}

struct tacho_error *record_settings_apply(const struct arguments *arguments, void *context)
{
	struct record_settings *settings = context;
	struct record_options *options = &settings->options;

	switch (arguments->option->id) {
	case OPTION_EVENT:
		settings->last_events = settings->events.count;
		TRY(refuse_hardware_traces(arguments->value));
		return agent_plan_parse_events(&settings->events, arguments->value,
					       options->broker || mentions_broker(arguments));
	case OPTION_ENGINE:
		return apply_engine(arguments, &options->engine);
	case OPTION_FILTER:
		return apply_filter(arguments, settings);
	case OPTION_FREQUENCY:
		return apply_frequency(arguments, &options->frequency);
	case OPTION_PERIOD:
		return arguments_number(arguments, 1, INT64_MAX, &options->period);
	case OPTION_CALL_GRAPH:
		settings->stacks_chosen = true;
		return apply_call_graph(arguments, options);
	case OPTION_CLOCK:
		return value_clock(arguments, &options->clock);
	case OPTION_BRANCHES:
		return value_branches(arguments, &options->branches);
	case OPTION_PID:
		return value_ids(arguments, &options->scope.processes);
	case OPTION_TID:
		return value_ids(arguments, &options->scope.threads);
	case OPTION_USER:
		options->scope.has_user = true;
		return value_user(arguments, &options->scope.user);
	case OPTION_CGROUP:
		return apply_cgroups(arguments, settings);
	case OPTION_DURATION:
		options->duration = parse_duration(arguments->value, SECOND);
		return options->duration
			       ? NULL
			       : arguments_bad_value(arguments,
						     "seconds, or a time such as 500ms, 5m or 2h");
	case OPTION_DELAY:
		return value_delay(arguments, &options->delay);
	case OPTION_COMPRESS:
		return apply_compression(arguments, &options->compression_level);
	case OPTION_MAX_SIZE:
		options->most_bytes = parse_size(arguments->value, 1);
		return options->most_bytes
			       ? NULL
			       : arguments_bad_value(arguments, "a size such as 500K, 100M or 2G");
	case OPTION_SWITCH_OUTPUT:
		return apply_switch_output(arguments, &options->rotation);
	case OPTION_SWITCH_EVENT:
		return events_parse(&options->rotation.triggers, "", arguments->value);
	case OPTION_SWITCH_FILES:
		return arguments_number(arguments, 0, UINT32_MAX, &options->rotation.most_files);
	case OPTION_RING:
		return apply_ring_size(arguments, &options->ring_size);
	default:
		apply_plain(arguments, settings);
		return NULL;
	}
}

static bool splits_group(const struct record_options *options)
{
	const struct record_scope *scope = &options->scope;

	for (size_t i = 0; i < scope->cgroups.count; i++)
		if (!same_string(scope->cgroups.items[i],
				 scope->cgroups.items[options->events->items[i].leader]))
			return true;
	return false;
}

static struct tacho_error *check_combination(const struct record_options *options)
{
	const struct record_scope *scope = &options->scope;
	int kinds_of_target =
		(scope->processes.count || scope->threads.count) + scope->has_user + !!scope->cpus;
	const struct conflict conflicts[] = {
		{ records_command(options) && !*options->command, "there is nothing to record",
		  "name a command, as in `tacho record -- ./program`, or give -p, -t, -u, -a, -C "
		  "or -G" },
		{ kinds_of_target > 1, "there is more than one kind of target",
		  "give -p and -t, or -u, or -a, -C and -G" },
		{ options->frequency && options->period, "-F and -c cannot be used together",
		  "give -F for samples a second, or -c for events a sample" },
		{ options->wall &&
			  (options->engine == ENGINE_KERNEL || options->engine == ENGINE_AGENT),
		  "--wall needs the timer engine",
		  "drop --engine; the kernel engine has --off-cpu" },
		{ splits_group(options), "-G puts the events of a group in different cgroups",
		  "give each member the cgroup of its leader" },
		{ options->keeps_stacks && options->stacks != STACKS_UNWOUND,
		  "--keep-stacks needs the stacks that --call-graph dwarf copies",
		  "drop one of the two" },
		{ options->off_cpu && scope->cpus && !same_string(scope->cpus, "all"),
		  "--off-cpu cannot be used with -C: a thread may go on at another CPU",
		  "use -a, -G, -p or a command" },
		{ options->delay == DELAY_FOR_EVER && !options->control,
		  "-D -1 would never start sampling", "add --control, or give a delay" },
		{ options->threads && !options->output,
		  "--threads writes a directory, which a pipe cannot hold",
		  "drop it: the readers run in parallel all the same" },
		{ options->most_bytes && options->overwrites,
		  "--max-size cannot be used with --overwrite", "-m sets how much it keeps" },
		{ options->rotation.size && options->overwrites,
		  "--switch-output cannot be a size with --overwrite, which writes nothing until "
		  "then",
		  "give signal or a time" },
		{ options->rotation.most_files && !records_in_pieces(options) &&
			  !options->overwrites,
		  "--switch-max-files has no files to limit", "add --switch-output" },
	};

	return arguments_first_conflict(conflicts, COUNT_OF(conflicts));
}

void record_settings_init(struct record_settings *settings, char *const *command_line,
			  const struct notices *notices)
{
	const char *broker = getenv(BROKER_VARIABLE);

	*settings = (struct record_settings){ .options = {
						      .events = &settings->events,
						      .inherits = true,
						      .clock = CLOCK_MONOTONIC,
						      .allow_realtime = true,
						      .fills_cache = true,
						      .keeps_kernel_symbols = true,
						      .broker = broker && *broker ? broker : NULL,
						      .output = "perf.data",
						      .command_line = command_line,
						      .notices = notices,
						      .answers = notices,
					      } };
}

struct tacho_error *record_settings_finish(struct record_settings *settings, char *const *command)
{
	struct record_options *options = &settings->options;

	TRY(take_cpu_for_agent(options));
	options->command = command;
	if (!settings->stacks_chosen)
		options->stacks = options->period && !options->keeps_stacks && !options->off_cpu
					  ? STACKS_NONE
					  : STACKS_UNWOUND;
	/* Only time can be added to the time off the CPU. */
	if (!settings->events.count)
		TRY(events_parse(&settings->events, "", options->off_cpu ? "cpu-clock" : "cycles"));
	if (settings->is_user_only)
		events_keep_to_user(&settings->events);
	while (options->scope.cpus && options->scope.cgroups.count < settings->events.count)
		if (!array_add(&options->scope.cgroups, settings->cgroup_for_all ?: ""))
			return error_no_memory();
	return check_combination(options);
}
