/* Manual pages, from the commands' own tables. */
#include "cli/manual.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "cli/help.h"

/* So that what is copied from the page works in a shell, nothing may become typography. */
static void print_text(const char *text)
{
	static const char *const escapes[] = { ['-'] = "\\-",	['\\'] = "\\e",	 ['\''] = "\\(aq",
					       ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti" };

	for (const char *at = text; *at; at++) {
		unsigned char byte = (unsigned char)*at;

		if (byte == '.' && (at == text || at[-1] == '\n'))
			fputs("\\&", stdout);
		if (byte < COUNT_OF(escapes) && escapes[byte])
			fputs(escapes[byte], stdout);
		else
			putchar(byte);
	}
}

static void print_line(const char *text)
{
	print_text(text);
	putchar('\n');
}

static void print_bold(const char *prefix, const char *text)
{
	fputs("\\fB", stdout);
	print_text(prefix);
	print_text(text);
	fputs("\\fR", stdout);
}

static void print_item(const char *term, const char *text)
{
	puts(".TP");
	print_bold("", term);
	putchar('\n');
	print_line(text);
}

static void print_option(const struct option *option)
{
	puts(".TP");
	if (option->letter)
		print_bold("-", (char[]){ option->letter, '\0' });
	if (option->name) {
		fputs(option->letter ? ", " : "", stdout);
		print_bold("--", option->name);
	}
	if (option->value != VALUE_NONE) {
		printf("%s\\fI", help_value_marks[option->value].before);
		print_text(option->value_name);
		printf("\\fR%s", help_value_marks[option->value].after);
	}
	putchar('\n');
	print_line(option->help);
}

static void print_opening(const char *name, const char *summary, const char *usage)
{
	fputs(name ? ".TH TACHO\\-" : ".TH TACHO", stdout);
	for (const char *at = name ?: ""; *at; at++)
		putchar(toupper((unsigned char)*at));
	printf(" 1 \"\" \"tacho " TACHO_VERSION "\"\n.nh\n.ad l\n.SH NAME\ntacho%s%s \\- ",
	       name ? "\\-" : "", name ?: "");
	print_line(summary);
	printf(".SH SYNOPSIS\n.B tacho %s\n", name ?: "");
	print_line(usage);
}

static void print_examples(const char *examples)
{
	puts(".SH EXAMPLES\n.EX");
	print_text(examples);
	puts(".EE");
}

static void print_command(const struct command *command)
{
	print_opening(command->name, command->summary, command->usage);
	puts(".SH DESCRIPTION");
	print_text(command->description);
	puts(".SH OPTIONS");
	help_each_option(command, print_option);
	print_examples(command->examples);
	puts(".SH SEE ALSO\n.BR tacho (1),\nfor exit statuses and the environment.");
}

static void print_overview(void)
{
	static const char *const variables[][2] = {
		{ "TACHO_PAGER, PAGER", "where long output on a terminal goes" },
		{ "NO_COLOR", "turns colour off" },
		{ "DEBUGINFOD_URLS", "servers to ask for missing debug information" },
		{ "XDG_CACHE_HOME, TACHO_CACHE_MIB",
		  "where copies of recorded binaries are kept, and how many MiB of them" },
		{ "TACHO_BROKER", "the socket of a broker, for where events are refused" },
		{ "TACHO_AGENT", "the options of libtacho-agent.so, when it is preloaded" },
	};

	print_opening(NULL, "profile programs, with whole stacks", "COMMAND [OPTIONS]");
	puts(".SH DESCRIPTION");
	print_line(help_summary);
	puts(".SH COMMANDS");
	for (const struct command *const *command = commands; *command; command++) {
		printf(".TP\n.BR tacho\\-%s (1)\n", (*command)->name);
		print_line((*command)->summary);
	}
	puts(".SH EXIT STATUS");
	print_item(
		"record, stat",
		"the workload's own, or 128+N if signal N ended it; 127 if it was not found, 126 "
		"if it cannot be run, and 125 if tacho failed");
	print_item("other commands",
		   "0, also for a damaged file that was read with a warning; 1 "
		   "for failure; 2 for wrong usage; 3 if compare --fail-above cannot tell");
	puts(".SH ENVIRONMENT");
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		print_item(variables[i][0], variables[i][1]);
	print_examples(help_examples);
	puts(".SH SEE ALSO\nThe full manual is in share/doc/tacho, under the prefix of the "
	     "installation.");
}

int manual_show(const struct command *command)
{
	if (command)
		print_command(command);
	else
		print_overview();
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
