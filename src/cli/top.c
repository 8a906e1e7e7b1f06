/* tacho top */
#include "cli/top.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/record_options.h"
#include "cli/record_summary.h"
#include "cli/record_table.h"
#include "cli/values.h"
#include "tui/browser.h"

#define USUAL_INTERVAL (2 * SECOND)
#define SHORTEST_INTERVAL (SECOND / 10)

enum {
	OPTION_INTERVAL = FIRST_OWN_OPTION,
	OPTION_ZERO,
	OPTION_NO_DECAY,
	OPTION_CHILDREN,
	OPTION_SAMPLES,
	OPTION_PERCENT_LIMIT,
	OPTION_MAX_STACK,
	OPTION_HIDE_KERNEL,
	OPTION_HIDE_USER,
	OPTION_TUI,
	/* These ask for text. */
	OPTION_STDIO,
	OPTION_ENTRIES,
	OPTION_SORT,
	OPTION_NO_CHILDREN,
	OPTION_TOTAL_PERIOD,
};

struct settings {
	struct top top;
	struct record_settings recording;
	struct reading_request request;
	bool zeroes, keeps_all, wants_text, wants_browser;
};

static void settings_deinit(struct settings *settings)
{
	record_settings_deinit(&settings->recording);
	reading_request_deinit(&settings->request);
	top_notices_deinit(&settings->top.notices);
}

static void apply_switch(int id, struct settings *settings)
{
	struct report_options *table = &settings->top.table;

	settings->zeroes |= id == OPTION_ZERO;
	settings->keeps_all |= id == OPTION_NO_DECAY;
	settings->wants_browser |= id == OPTION_TUI;
	settings->request.filter.hides_kernel |= id == OPTION_HIDE_KERNEL;
	settings->request.filter.hides_user |= id == OPTION_HIDE_USER;
	table->shows_samples |= id == OPTION_SAMPLES;
	table->shows_period |= id == OPTION_TOTAL_PERIOD;
	if (id == OPTION_CHILDREN || id == OPTION_NO_CHILDREN)
		table->order = id == OPTION_CHILDREN ? REPORT_BY_TOTAL : REPORT_SELF_ONLY;
}

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct settings *settings = context;
	struct top *top = &settings->top;
	int id = arguments->option->id;

	if (id < OPTION_INPUT)
		return record_settings_apply(arguments, &settings->recording);
	if (id < FIRST_OWN_OPTION)
		return reading_request_apply(&settings->request, arguments);
	settings->wants_text |= id >= OPTION_STDIO;
	switch (id) {
	case OPTION_INTERVAL:
		top->live.interval = parse_duration(arguments->value, SECOND);
		return top->live.interval >= SHORTEST_INTERVAL
			       ? NULL
			       : arguments_bad_value(
					 arguments,
					 "seconds, or a time such as 500ms or 1m, from 100ms up");
	case OPTION_ENTRIES:
		return arguments_number(arguments, 1, UINT32_MAX, &top->table.most_rows);
	case OPTION_MAX_STACK:
		return arguments_number(arguments, 1, UINT32_MAX, &top->live.max_stack);
	case OPTION_PERCENT_LIMIT:
		return value_percent(arguments, &top->table.limit);
	case OPTION_SORT:
		top->table.keys = (struct sort_keys){ 0 };
		return sort_keys_parse(&top->table.keys, arguments->value);
	default:
		apply_switch(id, settings);
		return NULL;
	}
}

static struct tacho_error *check_combination(const struct settings *settings, char *const *command)
{
	const struct filter *filter = &settings->request.filter;
	const struct conflict conflicts[] = {
		{ records_command(&settings->recording.options) && !*command,
		  "there is nothing to watch",
		  "give -p PID, -a for the whole machine, -t, -u, -C, -G or `-- COMMAND`" },
		{ settings->zeroes && settings->keeps_all,
		  "-z keeps no older samples, and --no-decay all of them", "give one of the two" },
		{ filter->hides_kernel && filter->hides_user, "-K and -U would hide every function",
		  "give one of the two" },
		{ settings->wants_text && settings->wants_browser,
		  "--tui does not go with --stdio, -E, -s, --no-children or --show-total-period",
		  "drop it, as those print text" },
	};

	return arguments_first_conflict(conflicts, COUNT_OF(conflicts));
}

static struct tacho_error *read_arguments(struct arguments *arguments, struct settings *settings)
{
	struct top *top = &settings->top;
	struct report_options *table = &top->table;

	record_settings_init(&settings->recording, arguments->all, &top->notices.notices);
	reading_request_init(&settings->request, &top->notices.notices);
	settings->recording.options.answers = &stderr_notices;
	TRY(arguments_apply(arguments, apply, settings));
	TRY(check_combination(settings, arguments->rest));
	TRY(record_settings_finish(&settings->recording, arguments->rest));
	if (table->limit < 0 && (table->most_rows || table->keys.count))
		table->limit = 0;
	TRY(table->keys.count ? NULL : sort_keys_parse(&table->keys, "symbol,dso"));
	settings->request.filter.looks_at_callers = table->order != REPORT_SELF_ONLY;
	top->recording = settings->recording.options;
	top->recording.tethers_command = true;
	top->recording.fields |= table->keys.set & BIT(SORT_CPU) ? PERF_SAMPLE_CPU : 0;
	top->live.source = settings->request.source;
	top->live.source.wants_lines = table->keys.set & KEYS_OF_SOURCE;
	top->live.keys = table->keys.set;
	top->live.history = settings->zeroes	  ? HISTORY_GOES
			    : settings->keeps_all ? HISTORY_STAYS
						  : HISTORY_FADES;
	return NULL;
}

static struct tacho_error *choose_face(struct settings *settings)
{
	if (settings->wants_text)
		return NULL;
	struct tacho_error *obstacle = browser_check();

	if (settings->wants_browser)
		return obstacle;
	settings->wants_text = obstacle;
	tacho_error_free(obstacle);
	return NULL;
}

static struct tacho_error *watch(struct settings *settings)
{
	const struct record_options *options = &settings->top.recording;
	struct record_summary summary = { 0 };

	TRY(choose_face(settings));
	TRY((settings->wants_text ? top_print : top_browse)(&settings->top, &summary));
	record_summary_warn(options, &summary);
	if (summary.exit_status && records_command(options) && !summary.was_interrupted)
		notice(options->notices, "the command ended with status %d", summary.exit_status);
	return NULL;
}

static int run(struct arguments *arguments)
{
	scoped(settings_deinit) struct settings settings = {
		.top.live.interval = USUAL_INTERVAL,
		.top.table = { .limit = -1,
			       .without_advice = true,
			       .style.width = reading_output_width() },
	};

	top_notices_init(&settings.top.notices);
	struct tacho_error *error = read_arguments(arguments, &settings);

	return error ? arguments_fail(arguments, error) : fail(watch(&settings), EXIT_FAILURE);
}

static const struct option options[] = {
	{ OPTION_INTERVAL, 'd', "delay", VALUE_REQUIRED, "TIME",
	  .help = "between refreshes: seconds, or a time such as 500ms (default: 2)" },
	{ OPTION_ZERO, 'z', "zero", .help = "show only the samples since the last refresh" },
	{ OPTION_NO_DECAY, 0, "no-decay", .help = "keep every sample" },
	{ OPTION_CHILDREN, 0, "children", .help = "order the rows by Total" },
	{ OPTION_SAMPLES, 'n', "show-nr-samples", .help = "add Self as a number of samples" },
	{ OPTION_PERCENT_LIMIT, 0, "percent-limit", VALUE_REQUIRED, "N",
	  .help = "show the rows with a total of at least N%" },
	{ OPTION_MAX_STACK, 0, "max-stack", VALUE_REQUIRED, "N",
	  .help = "keep each stack's innermost N frames" },
	{ OPTION_HIDE_KERNEL, 'K', "hide_kernel_symbols",
	  .help = "list none of the kernel's functions" },
	{ OPTION_HIDE_USER, 'U', "hide_user_symbols", .help = "list only the kernel's functions" },
	{ OPTION_TUI, 0, "tui", .help = "open the browser, or fail" },
	{ OPTION_STDIO, 0, "stdio",
	  .help = "print a table at each refresh (the default without a terminal)" },
	{ OPTION_ENTRIES, 'E', "entries", VALUE_REQUIRED, "N", .help = "print at most N rows" },
	{ OPTION_SORT, 's', "sort", VALUE_REQUIRED, "KEYS",
	  .help = "print a row for each comm, pid, tid, cpu, label, dso, symbol, srcfile or "
		  "srcline, or several (default: symbol,dso)" },
	{ OPTION_NO_CHILDREN, 0, "no-children", .help = "print Self alone" },
	{ OPTION_TOTAL_PERIOD, 0, "show-total-period",
	  .help = "print Self in the event's units too" },
	{ 0 },
};

const struct command command_top = {
	.name = "top",
	.summary = "watch the hottest functions of a process or a machine, live",
	.usage = "[OPTIONS] {-p PID | -a | -- COMMAND [ARGUMENTS]}",
	.description =
		"Samples as `tacho record` does, writes no file, and keeps showing the hottest\n"
		"functions. At each refresh an eighth of the older samples is forgotten. On a\n"
		"terminal it opens a browser, in which ? shows the keys. The options that say\n"
		"\"print\" ask for text instead.\n",
	.examples = "  tacho top -p 1234\n"
		    "  tacho top -a -K                     the whole machine, without the kernel\n"
		    "  tacho top --off-cpu -- ./server     where it runs and waits\n"
		    "  tacho top -p 1234 -z -d 60 -E 10 >>top.log    each minute's top ten\n",
	.options = options,
	.shared_options = sampling_options,
	.more_options = reading_options,
	.left_out = " input time label max-size no-buildid-cache no-pager ",
	.flags_of_perf = " -b --branch-any --branch-history -D --dump-symtab -f --count-filter -j "
			 "--branch-filter -k --vmlinux -M --disassembler-style -r --realtime -v "
			 "--verbose -w --column-widths -H --hierarchy --addr2line --all-cgroups "
			 "--asm-raw --demangle-kernel --fields --force --group --group-sort-idx "
			 "--ignore-callees --ignore-vmlinux --namespaces --no-bpf-event "
			 "--num-thread-synthesize --objdump --overwrite --prefix --prefix-strip "
			 "--proc-map-timeout --raw-trace --show-on-off-events --source "
			 "--stitch-lbr --switch-off --switch-on --sym-annotate ",
	.run = run,
};
