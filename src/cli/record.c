/* tacho record */
#include "cli/record.h"

#include "base/scoped.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/record_options.h"
#include "cli/record_summary.h"
#include "cli/record_table.h"
#include "cli/status_line.h"

struct tacho_error *record_with_status(const struct record_options *options, bool shows_status,
				       struct record_summary *summary)
{
	struct record_options shown = *options;

	/* A command that is recorded has the terminal to itself. */
	if (shows_status && !records_command(options) && status_line_is_possible())
		shown.show_progress = progress_show_recording;
	struct tacho_error *error = record_run(&shown, summary);

	progress_clear();
	return error;
}

static int run(struct arguments *arguments)
{
	scoped(record_settings_deinit) struct record_settings settings = { 0 };
	const struct record_options *options = &settings.options;
	struct record_summary summary;

	record_settings_init(&settings, arguments->all, &terminal_notices);
	struct tacho_error *error = arguments_apply(arguments, record_settings_apply, &settings)
					    ?: record_settings_finish(&settings, arguments->rest);

	if (error)
		return arguments_fail(arguments, error);
	error = record_with_status(options, options->notices, &summary);
	if (error)
		return fail(error, summary.exit_status ?: EXIT_OWN_FAILURE);
	record_summary_show(options, &summary);
	return summary.exit_status;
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
	.options = sampling_options,
	.shared_options = storing_options,
	.flags_of_perf =
		" -B --no-buildid -I --intr-regs -n --no-samples -P --period -r --realtime -R "
		"--raw-samples -s --stat -S --snapshot -T --timestamp -W --weight --affinity --aio "
		"--all-cgroups --all-kernel --aux-sample --buildid-all --buildid-mmap --clang-opt "
		"--clang-path --code-page-size --data-page-size --debuginfod --dry-run "
		"--exclude-perf --group --kcore --kernel-callchains --mmap-flush --namespaces "
		"--no-bpf-event --no-buffering --num-thread-synthesize --per-thread --phys-data "
		"--proc-map-timeout --running-time --sample-identifier --strict-freq --synth "
		"--tail-synthesize --timestamp-boundary --timestamp-filename --transaction "
		"--user-regs --vmlinux ",
	.passes_on_status = true,
	.run = run,
};
