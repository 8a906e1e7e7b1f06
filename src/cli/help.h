/* --help, from the commands' own tables. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/* Each gives the exit status. */
int help_show(const struct command *command);
int help_show_overview(FILE *stream);

/* What the manual pages say too. */
extern const char help_summary[], help_examples[];
/* What stands around the name of a value, by enum option_value. */
extern const struct value_marks {
	const char *before, *after;
} help_value_marks[];
/* With --help, and without a letter that an earlier option has taken. */
void help_each_option(const struct command *command, void (*visit)(const struct option *option));
