/* Reads a command line against a command's table of options. */
#include "cli/arguments.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/suggest.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/messages.h"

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

static struct tacho_error *point_to_help(const struct arguments *arguments,
					 struct tacho_error *error)
{
	return error_advise(error, "`tacho %s --help` lists the options", arguments->command->name);
}

static struct tacho_error *unknown_option(const struct arguments *arguments)
{
	const struct command *command = arguments->command;
	struct suggestion suggestion = { .typed = arguments->spelling + 2 };

	if (is_among(command->flags_of_perf, arguments->spelling))
		return point_to_help(arguments,
				     error_new(EINVAL, "tacho %s does not support perf's option %s",
					       command->name, arguments->spelling));
	struct tacho_error *error = error_new(EINVAL, "unknown option %s", arguments->spelling);

	command_each_option(option, command)
		if (option->name && arguments->spelling[1] == '-')
			suggestion_offer(&suggestion, option->name);
	return suggestion.best[0] ? error_advise(error, "did you mean --%s?", suggestion.best)
				  : point_to_help(arguments, error);
}

const struct option *command_find_option(const struct command *command, const char *spelling)
{
	command_each_option(option, command)
		if (spelling[1] == '-' ? option->name && same_string(option->name, spelling + 2)
				       : option->letter == spelling[1])
			return option;
	return NULL;
}

/* `attached` is the value that came in the same word, or NULL. */
static struct tacho_error *take_value(struct arguments *arguments, const char *attached)
{
	enum option_value kind = arguments->option->value;
	const char *next = *arguments->rest;

	arguments->value = attached;
	if (attached && kind == VALUE_NONE)
		return point_to_help(arguments,
				     error_new(EINVAL, "%s takes no value", arguments->spelling));
	if (!attached && next &&
	    ((kind == VALUE_REQUIRED && !same_string(next, "--")) ||
	     (kind == VALUE_IF_NEXT && *next != '-')))
		arguments->value = *arguments->rest++;
	if (!arguments->value && kind == VALUE_REQUIRED)
		return error_advise(error_new(EINVAL, "%s needs a value", arguments->spelling),
				    "write %s %s", arguments->spelling,
				    arguments->option->value_name);
	return NULL;
}

/* Sets the spelling of the next option; false if the options are over. */
static bool read_spelling(struct arguments *arguments, const char **attached)
{
	const char *word = *arguments->rest;

	if (!arguments->letters || !*arguments->letters) {
		if (!word || word[0] != '-' || !word[1])
			return false;
		arguments->rest++;
		if (same_string(word, "--"))
			return false;
		if (word[1] == '-') {
			size_t length = strcspn(word, "=");

			snprintf(arguments->spelling, sizeof(arguments->spelling), "%.*s",
				 (int)length, word);
			*attached = word[length] ? word + length + 1 : NULL;
			return true;
		}
		arguments->letters = word + 1;
	}
	snprintf(arguments->spelling, sizeof(arguments->spelling), "-%c", *arguments->letters++);
	return true;
}

struct tacho_error *
arguments_apply_until_operand(struct arguments *arguments,
			      struct tacho_error *(*apply)(const struct arguments *, void *),
			      void *context)
{
	for (const char *attached = NULL; read_spelling(arguments, &attached); attached = NULL) {
		if (same_string(arguments->spelling, "-h") ||
		    same_string(arguments->spelling, "--help"))
			exit(help_show(arguments->command));
		arguments->option = command_find_option(arguments->command, arguments->spelling);
		if (!arguments->option)
			return unknown_option(arguments);
		if (arguments->option->value != VALUE_NONE && arguments->letters &&
		    *arguments->letters) {
			attached = arguments->letters;
			arguments->letters = NULL;
		}
		TRY(take_value(arguments, attached));
		TRY(apply(arguments, context));
	}
	return NULL;
}

struct tacho_error *arguments_unexpected(const struct arguments *arguments)
{
	return error_advise(error_new(EINVAL, "unexpected argument '%s'", *arguments->rest),
			    "to read a file, write -i %s", *arguments->rest);
}

struct tacho_error *arguments_apply(struct arguments *arguments,
				    struct tacho_error *(*apply)(const struct arguments *, void *),
				    void *context)
{
	TRY(arguments_apply_until_operand(arguments, apply, context));
	return *arguments->rest && !arguments->command->runs_workload &&
			       !arguments->command->takes_operands
		       ? arguments_unexpected(arguments)
		       : NULL;
}

struct tacho_error *arguments_bad_value(const struct arguments *arguments, const char *expected,
					...)
{
	char text[256];
	va_list args;

	va_start(args, expected);
	vsnprintf(text, sizeof(text), expected, args);
	va_end(args);
	return error_advise(
		error_new(EINVAL, "%s cannot be '%s'", arguments->spelling, arguments->value),
		"give %s", text);
}

struct tacho_error *arguments_number(const struct arguments *arguments, uint64_t least,
				     uint64_t most, uint64_t *out)
{
	char *end;

	errno = 0;
	*out = strtoull(arguments->value, &end, 10);
	if (!isdigit((unsigned char)*arguments->value) || *end || errno || *out < least ||
	    *out > most)
		return arguments_bad_value(arguments, "a whole number from %lu to %lu", least,
					   most);
	return NULL;
}

struct tacho_error *arguments_choice(const struct arguments *arguments, const char *const *choices,
				     int *out)
{
	scoped_buffer list = { 0 };

	for (*out = 0; choices[*out]; ++*out) {
		if (same_string(choices[*out], arguments->value))
			return NULL;
		buffer_printf(&list, "%s%s",
			      !*out		  ? ""
			      : choices[*out + 1] ? ", "
						  : " or ",
			      choices[*out]);
	}
	*out = 0;
	return arguments_bad_value(arguments, "%s", buffer_string(&list));
}

struct tacho_error *arguments_first_conflict(const struct conflict *conflicts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (conflicts[i].holds)
			return error_advise(error_new(EINVAL, "%s", conflicts[i].cause), "%s",
					    conflicts[i].remedy);
	return NULL;
}

int arguments_fail(const struct arguments *arguments, struct tacho_error *error)
{
	if (arguments->command->runs_workload)
		return fail(error, EXIT_OWN_FAILURE);
	return fail(error, error && tacho_error_errno(error) == ENOMEM ? EXIT_FAILURE : EXIT_USAGE);
}
