/* For programs whose result a Python test judges. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <tacho/tacho.h>

/* Exits with 2 on an error, after printing its message and its remedy on a line each. */
static inline void must(struct tacho_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n%s\n", tacho_error_message(error), tacho_error_remedy(error) ?: "");
	exit(2);
}
