/* Records a target or reads -i. Where the two have the same flag, which of them it is decides. */
#include "cli/target_or_input.h"

#include "base/text.h"
#include "cli/record_table.h"

struct survey {
	bool has_input, has_target;
};

struct parser {
	struct target_or_input *choice;
	const struct reading_command *reading;
};

static struct tacho_error *look(const struct arguments *arguments, void *context)
{
	struct survey *survey = context;
	int id = arguments->option->id;

	survey->has_input |= id == OPTION_INPUT;
	survey->has_target |= id >= OPTION_PID && id <= OPTION_CGROUP;
	return NULL;
}

/* The filter that a flag of recording means when a file is read, or NULL. */
static const struct option *as_filter(const struct arguments *arguments)
{
	const struct option *typed = arguments->option;

	for (const struct option *option = reading_options; option->help; option++)
		if (typed->value == option->value &&
		    ((typed->name && same_string(typed->name, option->name)) ||
		     (option->letter && option->letter == arguments->spelling[1])))
			return option;
	return NULL;
}

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	const struct parser *parser = context;
	struct target_or_input *choice = parser->choice;
	struct arguments filter = *arguments;

	if (arguments->option->id >= FIRST_OWN_OPTION)
		return parser->reading->apply(arguments, parser->reading->settings);
	if (arguments->option->id >= OPTION_INPUT)
		return reading_request_apply(&choice->request, arguments);
	if (choice->records)
		return record_settings_apply(arguments, &choice->recording);
	filter.option = as_filter(arguments);
	if (filter.option)
		return reading_request_apply(&choice->request, &filter);
	return error_advise(error_new(EINVAL, "%s is for recording, and there is nothing to record",
				      arguments->spelling),
			    "drop it to read a file, or give -p, -a or `-- COMMAND` without -i");
}

struct tacho_error *target_or_input_read(struct target_or_input *choice,
					 struct arguments *arguments,
					 const struct reading_command *reading,
					 const struct notices *notices)
{
	struct arguments trial = *arguments;
	struct survey survey = { 0 };
	struct parser parser = { choice, reading };

	record_settings_init(&choice->recording, arguments->all, notices);
	reading_request_init(&choice->request, notices);
	TRY(arguments_apply(&trial, look, &survey));
	choice->records = !survey.has_input && (survey.has_target || *trial.rest);
	for (;;) {
		TRY(arguments_apply(arguments, apply, &parser));
		if (choice->records || !*arguments->rest)
			break;
		if (arguments->are_options_over || !arguments->option ||
		    arguments->option->id != OPTION_INPUT)
			return error_advise(error_new(EINVAL,
						      "there is both -i and a command, '%s'",
						      *arguments->rest),
					    "give one of the two");
		TRY(reading_request_add_further(&choice->request, *arguments->rest++));
	}
	TRY(choice->records ? record_settings_finish(&choice->recording, arguments->rest) : NULL);
	return reading_request_finish(&choice->request);
}

void target_or_input_deinit(struct target_or_input *choice)
{
	record_settings_deinit(&choice->recording);
	reading_request_deinit(&choice->request);
}
