/* Picks the command. */
#include <fcntl.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/suggest.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "cli/manual.h"
#include "cli/messages.h"

/* Or a recording could become descriptor 2, and get the notices. A workload finds them closed. */
static void occupy_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && errno == EBADF)
			open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static bool is_command_of_perf(const char *name)
{
	static const char *const names[] = {
		"archive",  "bench", "buildid-cache", "buildid-list", "c2c",	"config",
		"daemon",   "data",  "evlist",	      "ftrace",	      "inject", "iostat",
		"kallsyms", "kmem",  "kvm",	      "kwork",	      "lock",	"mem",
		"probe",    "sched", "test",	      "timechart",    "trace"
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (same_string(names[i], name))
			return true;
	return false;
}

static struct tacho_error *unknown_command(const char *name)
{
	if (is_command_of_perf(name))
		return error_advise(
			error_new(EINVAL, "tacho does not have perf's command '%s'", name),
			"`tacho --help` lists the commands; from-perf.md in the manual says what "
			"comes nearest");
	struct tacho_error *error =
		error_new(EINVAL, "unknown %s '%s'", *name == '-' ? "option" : "command", name);
	struct suggestion suggestion = { .typed = name };

	for (const struct command *const *command = commands; *command; command++)
		suggestion_offer(&suggestion, (*command)->name);
	if (suggestion.best[0])
		return error_advise(error, "did you mean `tacho %s`?", suggestion.best);
	return error_advise(error, "`tacho --help` lists the commands");
}

int main(int argc, char **argv)
{
	occupy_standard_descriptors();
	if (argc < 2) {
		help_show_overview(stderr);
		return EXIT_USAGE;
	}
	if (same_string(argv[1], "--version") || same_string(argv[1], "-v") ||
	    same_string(argv[1], "version"))
		return puts("tacho " TACHO_VERSION) < 0 || fflush(stdout);
	/* These two serve the completion scripts and installing, and may change with them. */
	if (same_string(argv[1], "--complete"))
		return completion_show(argv + 2, argc - 2);
	bool wants_manual = same_string(argv[1], "--manual");
	bool wants_help = same_string(argv[1], "help") || same_string(argv[1], "--help") ||
			  same_string(argv[1], "-h");
	const char *name = argv[1 + (wants_help || wants_manual)];
	const struct command *command = name ? command_named(name) : NULL;

	if (name && !command)
		return fail(unknown_command(name), EXIT_USAGE);
	if (wants_manual)
		return manual_show(command);
	if (!command)
		return help_show_overview(stdout);
	if (wants_help)
		return help_show(command);
	return command->run(
		&(struct arguments){ .command = command, .all = argv, .rest = argv + 2 });
}
