/* A command of the program: its options, its help and what it runs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	EXIT_USAGE = 2,
	/* For commands that pass on their workload's status. */
	EXIT_OWN_FAILURE = 125,
};

enum option_value {
	VALUE_NONE,
	VALUE_REQUIRED,
	VALUE_ATTACHED, /* optional, and only as -z3 or --name=3 */
	VALUE_IF_NEXT,	/* optional, and may be the next word */
};

struct option {
	int id;
	char letter;	  /* or 0 */
	const char *name; /* or NULL */
	enum option_value value;
	const char *value_name, *help;
	/* The words for arguments_choice() and completion. Ends in NULL; may be NULL. */
	const char *const *choices;
};

#define CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Whether an option whose own word holds no value has the following one for that. */
bool option_takes_next(const struct option *option, const char *next);

struct arguments;

struct command {
	const char *name, *summary, *usage;
	const char *description, *examples; /* lines of at most 80 columns */
	/* Each ends in a zeroed one, and may be NULL. */
	const struct option *options, *shared_options, *more_options;
	const char *left_out; /* of those, by name, each between spaces; may be NULL */
	/* The flags of perf's command of this name that are refused, each between spaces. */
	const char *flags_of_perf;
	bool passes_on_status; /* its workload's */
	bool takes_operands;
	int (*run)(struct arguments *arguments); /* gives the exit status */
};

/* The option after `option` among a command's own and shared ones, or NULL. Start with NULL. */
const struct option *command_next_option(const struct command *command,
					 const struct option *option);

/* The first that is spelled so, as "-x" or "--name"; NULL if there is none. */
const struct option *command_find_option(const struct command *command, const char *spelling);
/* The option's letter, or 0 if an earlier option has taken it. */
char command_letter_of(const struct command *command, const struct option *option);
/* Whether it is one of flags_of_perf. */
bool command_refuses(const struct command *command, const char *spelling);

#define command_each_option(option, command) \
	for (const struct option *option = NULL; (option = command_next_option(command, option));)

extern const struct command command_record, command_flame, command_top, command_report,
	command_diff, command_script, command_annotate, command_export, command_info, command_stat,
	command_compare, command_list, command_doctor, command_broker;

/* Ends in NULL. */
extern const struct command *const commands[];
/* NULL if there is none. */
const struct command *command_named(const char *name);
