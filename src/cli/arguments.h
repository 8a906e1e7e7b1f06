/* Reads a command line against a command's table of options. Names are never abbreviated. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "cli/command.h"

struct arguments {
	const struct command *command;
	char **all;	       /* from the program's name */
	char **rest;	       /* not read yet */
	const char *letters;   /* what is left of a group such as -qg */
	bool are_options_over; /* after "--" */
	/* The option just read. */
	const struct option *option;
	const char *value; /* or NULL */
	char spelling[64];
};

/* Passes each option to `apply`, up to the next operand. --help prints the help and exits. */
struct tacho_error *arguments_apply(struct arguments *arguments,
				    struct tacho_error *(*apply)(const struct arguments *, void *),
				    void *context);
/* The error for that operand, still without a remedy. */
NEVER_NULL struct tacho_error *arguments_unexpected(const struct arguments *arguments);

/* These read the value of the option just read. */
struct tacho_error *arguments_number(const struct arguments *arguments, uint64_t least,
				     uint64_t most, uint64_t *out);
/* Gives its place among the option's choices. */
struct tacho_error *arguments_choice(const struct arguments *arguments, int *index);
/* The error that lists them. */
struct tacho_error *arguments_bad_choice(const struct arguments *arguments);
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
