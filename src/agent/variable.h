/* The options in TACHO_AGENT, which are spelled as those of `tacho record`. */
#pragma once

#include <stdbool.h>
#include <tacho/agent.h>

#include "base/error.h"

struct variable {
	struct tacho_agent_options options;
	uint64_t delay;
	bool is_quiet;
};

/* The options point into `text`, which it cuts into words. Quotes keep a word together. */
struct tacho_error *variable_parse(char *text, struct variable *out);
