/* Reads the options of `tacho record`. */
#pragma once

#include "base/intern.h"
#include "cli/arguments.h"
#include "recorder/recorder.h"

struct record_settings {
	struct record_options options;
	struct tacho_events events;
	size_t last_events; /* where those of the latest -e start */
	const char *cgroup_for_all;
	struct string_pool strings;
	bool stacks_chosen, is_user_only;
};

/* The settings must not move from then on. */
void record_settings_init(struct record_settings *settings, char *const *command_line,
			  const struct notices *notices);
/* For arguments_apply(): `context` is the settings. */
struct tacho_error *record_settings_apply(const struct arguments *arguments, void *context);
/* After the last option. `command` ends in NULL, and may be empty. */
struct tacho_error *record_settings_finish(struct record_settings *settings, char *const *command);
void record_settings_deinit(struct record_settings *settings);
