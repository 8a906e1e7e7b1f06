/* Manual pages, from the commands' own tables. */
#pragma once

#include "cli/command.h"

/* Prints the page of a command, or for NULL that of tacho itself, and gives the exit status. */
int manual_show(const struct command *command);
