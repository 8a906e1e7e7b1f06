/* --help, from the commands' own tables. Each gives the exit status. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

int help_show(const struct command *command);
int help_show_overview(FILE *stream);
