/* The values that completion offers for an option. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"

struct offers {
	const char *word; /* as typed so far */
	size_t kept;	  /* how much of it comes before what is offered, as "--event=cycles," */
};

/* Prints it, if it continues what was typed. */
void offer(const struct offers *offers, const char *text, const char *description);
/* Prints the whole answer for an option's value or, without an option, for an operand. */
void offer_values(struct offers *offers, const struct command *command,
		  const struct option *option);
