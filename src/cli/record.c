/* tacho record */
#include "base/scoped.h"
#include "cli/messages.h"
#include "cli/record_options.h"
#include "cli/record_summary.h"
#include "cli/record_table.h"
#include "cli/status_line.h"

static int record(struct record_options *options, struct status_line *status)
{
	struct record_summary summary;

	/* A command that is recorded has the terminal to itself. */
	if (options->notices && !records_command(options) && status_line_is_possible()) {
		options->show_progress = status_line_show;
		options->progress_context = status;
	}
	struct tacho_error *error = record_run(options, &summary);

	status_line_clear(status);
	if (error)
		return fail(error, summary.exit_status ?: EXIT_OWN_FAILURE);
	record_summary_show(options, &summary);
	return summary.exit_status;
}

static int run(struct arguments *arguments)
{
	struct status_line status = { 0 };
	struct notices notices = { status_line_notice, &status };
	scoped(record_settings_deinit) struct record_settings settings = {
		.options = { .events = &settings.events,
			     .inherits = true,
			     .clock = CLOCK_MONOTONIC,
			     .allow_realtime = true,
			     .fills_cache = true,
			     .output = "perf.data",
			     .command_line = arguments->all,
			     .notices = &notices,
			     .answers = &notices },
	};
	struct tacho_error *error = record_settings_read(arguments, &settings);

	return error ? arguments_fail(arguments, error) : record(&settings.options, &status);
}

const struct command command_record = {
	.name = "record",
	.summary = "sample a command or a running system, with whole stacks",
	.usage = "[OPTIONS] [-- COMMAND [ARGUMENTS]]",
	.description =
		"Runs a command and samples it, its threads and its children into a perf.data\n"
		"file. With -p, -t, -u, -a, -C or -G it samples those instead, until they, the\n"
		"command, --duration or Ctrl-C end it. The exit status is the command's, or 125\n"
		"if tacho itself fails.\n",
	.examples =
		"  tacho record -- ./program input.txt\n"
		"  tacho record -p 1234 --duration 10 --off-cpu    where it runs and waits\n"
		"  tacho record -e page-faults -c 1 -g -- ./program    every page fault\n"
		"  tacho record -a -z --switch-output=10m --switch-max-files 6    the last hour\n",
	.options = record_option_table,
	.flags_of_perf = " -B --no-buildid -I --intr-regs -n --no-samples -P "
			 "--period -r --realtime -R "
			 "--raw-samples -s --stat -S --snapshot -T --timestamp -W --weight "
			 "--affinity --aio --all-kernel --all-cgroups "
			 "--aux-sample --buildid-all --buildid-mmap --dry-run --exclude-perf "
			 "--group --kcore --kernel-callchains --namespaces --no-buffering "
			 "--per-thread --phys-data "
			 "--strict-freq --tail-synthesize --timestamp-filename "
			 "--user-regs ",
	.runs_workload = true,
	.run = run,
};
