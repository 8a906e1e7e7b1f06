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
};

struct arguments;

struct command {
	const char *name, *summary, *usage;
	const char *description, *examples;		    /* lines of at most 80 columns */
	const struct option *options;			    /* ends in a zeroed one */
	const struct option *shared_options, *more_options; /* likewise; may be NULL */
	const char *left_out; /* of those two tables, by name, each between spaces; may be NULL */
	/* The flags of perf's command of this name that are refused, each between spaces. */
	const char *flags_of_perf;
	bool runs_workload;
	bool takes_operands;
	int (*run)(struct arguments *arguments); /* gives the exit status */
};

/* The option after `option` among a command's own and shared ones, or NULL. Start with NULL. */
const struct option *command_next_option(const struct command *command,
					 const struct option *option);

/* The first that is spelled so, as "-x" or "--name"; NULL if there is none. */
const struct option *command_find_option(const struct command *command, const char *spelling);

#define command_each_option(option, command) \
	for (const struct option *option = NULL; (option = command_next_option(command, option));)

extern const struct command command_record, command_flame, command_top, command_report,
	command_diff, command_script, command_annotate, command_export, command_info, command_stat,
	command_compare, command_list, command_doctor, command_broker;

/* Ends in NULL. */
extern const struct command *const commands[];
/* NULL if there is none. */
const struct command *command_named(const char *name);
