/* Chooses between the kernel's sampling and the agent's, and gets the agent into the command. */
#pragma once

#include "recorder/channel.h"

/*
 * Leaves `channel` zeroed for the kernel engine. For the others it sets up our environment, for the
 * command to inherit.
 */
struct tacho_error *engine_prepare(const struct record_options *options, struct channel *channel);
/* The bytes of the agent's library, or NULL. The static program replaces this function. */
const void *engine_embedded_agent(size_t *size);
