/*
 * Sends the program's calls of a few functions to ours, without exporting their names: that way it
 * also works when the agent is linked or loaded late.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct redirection {
	const char *name;
	void *target;
};

/* For good, and for objects loaded later too. The agent's own calls are left. False if any is
 * missed. */
bool redirect_calls(const struct redirection *table, size_t count);
