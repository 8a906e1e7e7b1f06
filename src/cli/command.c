/* Finds commands, and options in their tables. */
#include "cli/command.h"

#include "base/numbers.h"
#include "base/text.h"

const struct command *const commands[] = { &command_flame,    &command_top,	&command_record,
					   &command_report,   &command_diff,	&command_script,
					   &command_annotate, &command_export,	&command_info,
					   &command_stat,     &command_compare, &command_list,
					   &command_doctor,   &command_broker,	NULL };

const struct command *command_named(const char *name)
{
	const struct command *const *command = commands;

	while (*command && !same_string((*command)->name, name))
		command++;
	return *command;
}

static const struct option *next_in_tables(const struct command *command,
					   const struct option *option)
{
	const struct option *tables[] = { command->options, command->shared_options,
					  command->more_options };
	bool is_next = !option;

	for (size_t i = 0; i < COUNT_OF(tables); i++)
		for (const struct option *each = tables[i]; each && each->help; each++) {
			if (is_next)
				return each;
			is_next = each == option;
		}
	return NULL;
}

static bool is_among(const char *words, const char *word)
{
	for (const char *at = words; at && (at = strstr(at, word)); at++)
		if (at[-1] == ' ' && at[strlen(word)] == ' ')
			return true;
	return false;
}

/* A command may spell a shared option in its own way, or give its name another meaning. */
static bool is_hidden(const struct command *command, const struct option *option)
{
	for (const struct option *earlier = NULL;
	     option->name && (earlier = next_in_tables(command, earlier)) != option;)
		if (earlier->name && same_string(earlier->name, option->name))
			return true;
	return option->name && is_among(command->left_out, option->name);
}

const struct option *command_next_option(const struct command *command, const struct option *option)
{
	do
		option = next_in_tables(command, option);
	while (option && is_hidden(command, option));
	return option;
}

const struct option *command_find_option(const struct command *command, const char *spelling)
{
	command_each_option(option, command)
		if (spelling[1] == '-' ? option->name && same_string(option->name, spelling + 2)
				       : option->letter == spelling[1])
			return option;
	return NULL;
}

char command_letter_of(const struct command *command, const struct option *option)
{
	const char spelling[] = { '-', option->letter, '\0' };

	return command_find_option(command, spelling) == option ? option->letter : 0;
}

bool command_refuses(const struct command *command, const char *spelling)
{
	return is_among(command->flags_of_perf, spelling);
}

bool option_takes_next(const struct option *option, const char *next)
{
	return option->value == VALUE_REQUIRED ? !same_string(next, "--")
					       : option->value == VALUE_IF_NEXT && *next != '-';
}
