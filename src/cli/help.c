/* --help, from the commands' own tables. */
#include "cli/help.h"

#include <stdlib.h>
#include <string.h>

enum {
	HELP_COLUMN = 28,
	WIDTH = 80
};

const char help_summary[] =
	"A Linux profiler that gives whole stacks without root or frame pointers.";
const char help_examples[] = "  tacho flame -- ./program input.txt      draw a flame graph\n"
			     "  tacho record -- ./program input.txt     profile a program\n"
			     "  tacho report                            see where its time went\n"
			     "  tacho record --help                     a command's options\n"
			     "  tacho --version\n";
const struct value_marks help_value_marks[] = { [VALUE_REQUIRED] = { " ", "" },
						[VALUE_ATTACHED] = { "[=", "]" },
						[VALUE_IF_NEXT] = { " [", "]" } };

void help_each_option(const struct command *command, void (*visit)(const struct option *option))
{
	command_each_option(option, command) {
		struct option shown = *option;

		shown.letter = command_letter_of(command, option);
		visit(&shown);
	}
	visit(&(struct option){ .letter = 'h', .name = "help", .help = "show this help" });
}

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
	const struct value_marks *marks = &help_value_marks[option->value];
	int column = option->letter ? printf("  -%c%s", option->letter, option->name ? ", " : "")
				    : printf("%6s", "");

	if (option->name)
		column += printf("--%s", option->name);
	if (option->value != VALUE_NONE)
		column += printf("%s%s%s", marks->before, option->value_name, marks->after);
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
	help_each_option(command, print_option);
	printf("\nExamples:\n%s", command->examples);
	return status_of(stdout);
}

int help_show_overview(FILE *stream)
{
	fprintf(stream, "Usage: tacho COMMAND [OPTIONS]\n\n%s\n\nCommands:\n", help_summary);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(stream, "  %-9s %s\n", (*command)->name, (*command)->summary);
	fprintf(stream, "\nExamples:\n%s", help_examples);
	return status_of(stream);
}
