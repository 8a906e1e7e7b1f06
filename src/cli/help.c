/* --help, from the commands' own tables. */
#include "cli/help.h"

#include <stdlib.h>
#include <string.h>

enum {
	HELP_COLUMN = 28,
	WIDTH = 80
};

/* Continues a line that has reached HELP_COLUMN. */
static void print_wrapped(const char *text)
{
	while (strlen(text) > WIDTH - HELP_COLUMN) {
		const char *space = memrchr(text, ' ', WIDTH - HELP_COLUMN + 1);

		if (!space)
			break;
		printf("%.*s\n%*s", (int)(space - text), text, HELP_COLUMN, "");
		text = space + 1;
	}
	puts(text);
}

static void print_option(const struct option *option)
{
	static const char *const value_formats[] = { [VALUE_NONE] = "",
						     [VALUE_REQUIRED] = " %s",
						     [VALUE_ATTACHED] = "[=%s]",
						     [VALUE_IF_NEXT] = " [%s]" };
	int column = option->letter ? printf("  -%c%s", option->letter, option->name ? ", " : "")
				    : printf("%6s", "");

	if (option->name)
		column += printf("--%s", option->name);
	column += printf(value_formats[option->value], option->value_name);
	if (column + 2 > HELP_COLUMN)
		printf("\n%*s", HELP_COLUMN, "");
	else
		printf("%*s", HELP_COLUMN - column, "");
	print_wrapped(option->help);
}

static int status_of(FILE *stream)
{
	return fflush(stream) ? EXIT_FAILURE : EXIT_SUCCESS;
}

int help_show(const struct command *command)
{
	printf("Usage: tacho %s %s\n\n%s\nOptions:\n", command->name, command->usage,
	       command->description);
	command_each_option(option, command) {
		struct option shown = *option;

		if (command_find_option(command, (char[]){ '-', option->letter, '\0' }) != option)
			shown.letter = 0;
		print_option(&shown);
	}
	print_option(&(struct option){ .letter = 'h', .name = "help", .help = "show this help" });
	printf("\nExamples:\n%s", command->examples);
	return status_of(stdout);
}

int help_show_overview(FILE *stream)
{
	fputs("Usage: tacho COMMAND [OPTIONS]\n\n"
	      "A Linux profiler that gives whole stacks without root or frame pointers.\n\n"
	      "Commands:\n",
	      stream);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(stream, "  %-9s %s\n", (*command)->name, (*command)->summary);
	fputs("\nExamples:\n"
	      "  tacho record -- ./program input.txt     profile a program\n"
	      "  tacho report                            see where its time went\n"
	      "  tacho record --help                     a command's options\n"
	      "  tacho --version\n",
	      stream);
	return status_of(stream);
}
