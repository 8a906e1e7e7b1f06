/* Reads a command line against a command's table of options. */
#include "cli/arguments.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/suggest.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/messages.h"

static struct tacho_error *point_to_help(const struct arguments *arguments,
					 struct tacho_error *error)
{
	return error_advise(error, "`tacho %s --help` lists the options", arguments->command->name);
}

static struct tacho_error *unknown_option(const struct arguments *arguments)
{
	const struct command *command = arguments->command;
	struct suggestion suggestion = { .typed = arguments->spelling + 2 };

	if (command_refuses(command, arguments->spelling))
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

/* `attached` is the value that came in the same word, or NULL. */
static struct tacho_error *take_value(struct arguments *arguments, const char *attached)
{
	enum option_value kind = arguments->option->value;
	const char *next = *arguments->rest;

	arguments->value = attached;
	if (attached && kind == VALUE_NONE)
		return point_to_help(arguments,
				     error_new(EINVAL, "%s takes no value", arguments->spelling));
	if (!attached && next && option_takes_next(arguments->option, next))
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
		if (arguments->are_options_over || !word || word[0] != '-' || !word[1])
			return false;
		arguments->rest++;
		arguments->are_options_over = same_string(word, "--");
		if (arguments->are_options_over)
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

struct tacho_error *arguments_apply(struct arguments *arguments,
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
	return error_new(EINVAL, "unexpected argument '%s'", *arguments->rest);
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

struct tacho_error *arguments_bad_choice(const struct arguments *arguments)
{
	const char *const *choices = arguments->option->choices;
	scoped_buffer list = { 0 };

	for (size_t i = 0; choices[i]; i++)
		buffer_printf(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	return arguments_bad_value(arguments, "%s", buffer_string(&list));
}

struct tacho_error *arguments_choice(const struct arguments *arguments, int *index)
{
	const char *const *choices = arguments->option->choices;

	for (*index = 0; choices[*index]; ++*index)
		if (same_string(choices[*index], arguments->value))
			return NULL;
	*index = 0;
	return arguments_bad_choice(arguments);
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
	if (arguments->command->passes_on_status)
		return fail(error, EXIT_OWN_FAILURE);
	return fail(error, error && tacho_error_errno(error) == ENOMEM ? EXIT_FAILURE : EXIT_USAGE);
}
