/* tacho script */
#include "export/script.h"

#include "cli/reading.h"

static struct tacho_error *print(struct sample_source *source, void *settings, struct sink *sink)
{
	(void)settings;
	return export_script(source, sink);
}

static int run(struct arguments *arguments)
{
	return reading_run(arguments, &(struct reading){ .print = print });
}

static const struct option options[] = { { 0 } };

const struct command command_script = {
	.name = "script",
	.summary = "print every sample with its stack",
	.usage = "[OPTIONS]",
	.description = "Prints every sample in order of time, in the layout of `perf script`.\n",
	.examples = "  tacho script | less\n"
		    "  tacho script -i old.data > samples.txt\n",
	.options = options,
	.shared_options = reading_options,
	.flags_of_perf =
		" -a --all-cpus -D --dump-raw-trace -F --fields -f --force -g "
		"--gen-script -G --hide-call-graph -I --show-info -k --vmlinux -l --list -L "
		"--Latency -s --script -v --verbose --demangle --no-demangle "
		"--header --header-only --itrace --max-stack --ns "
		"--reltime --deltatime --show-lost-events --show-mmap-events --show-switch-events "
		"--show-task-events ",
	.run = run,
};
