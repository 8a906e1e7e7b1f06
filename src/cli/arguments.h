/* Reads a command line against a command's table of options. Names are never abbreviated. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "cli/command.h"

struct arguments {
	const struct command *command;
	char **all;	     /* from the program's name */
	char **rest;	     /* not read yet */
	const char *letters; /* what is left of a group such as -qg */
	/* The option just read. */
	const struct option *option;
	const char *value; /* or NULL */
	char spelling[64];
};

/*
 * Passes each option to `apply`. Only a workload or a command's operands may follow them.
 * --help prints the help and exits.
 */
struct tacho_error *arguments_apply(struct arguments *arguments,
				    struct tacho_error *(*apply)(const struct arguments *, void *),
				    void *context);
/* Its two halves, for commands that take their operands one by one from `rest`. */
struct tacho_error *
arguments_apply_until_operand(struct arguments *arguments,
			      struct tacho_error *(*apply)(const struct arguments *, void *),
			      void *context);
struct tacho_error *arguments_unexpected(const struct arguments *arguments);

/* These read the value of the option just read. */
struct tacho_error *arguments_number(const struct arguments *arguments, uint64_t least,
				     uint64_t most, uint64_t *out);
/* `choices` ends in NULL. */
struct tacho_error *arguments_choice(const struct arguments *arguments, const char *const *choices,
				     int *out);
/* The error for a value that is none of what `expected` describes. */
PRINTF_LIKE(2)
struct tacho_error *arguments_bad_value(const struct arguments *arguments, const char *expected,
					...);

/* Options that do not go together. */
struct conflict {
	bool holds;
	const char *cause, *remedy;
};

struct tacho_error *arguments_first_conflict(const struct conflict *conflicts, size_t count);

/* Prints the error, frees it, and gives the command's exit status for wrong usage. */
int arguments_fail(const struct arguments *arguments, struct tacho_error *error);
