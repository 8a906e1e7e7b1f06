/*
 * The variables that bring the agent into a program. They are taken out of its environment, and put
 * back only for a next program that can load the agent: any other would complain, or not start.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define OPTIONS_VARIABLE "TACHO_AGENT"
/* A hash of the options, and then the fields of their `struct origin_of_run`. */
#define ORIGIN_VARIABLE "TACHO_AGENT_ORIGIN"

/* As the agent is loaded, if it was preloaded. It makes no system call but malloc()'s. */
void environment_hide(void);
/* Sets one of our variables for the next program. */
void environment_bequeath(const char *name, const char *value);
/* Notes which file the agent is. Without this, no next program gets it. */
void environment_offer_agent(void);
bool environment_offers_agent(void);

/* The rest is signal-safe. Whether a program that starts now would find the agent and its channel.
 */
bool environment_is_agent_in_reach(void);
/* As for ldd, which would list the agent among the libraries that the program needs. */
bool environment_only_lists_libraries(char *const *given);
/* The room for a copy of `given`, which may be NULL, with our variables or without the agent. */
size_t environment_size(char *const *given);
char **environment_copy(char *const *given, bool with_agent, void *room);
