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

/* Call record_settings_deinit() even if it fails. */
struct tacho_error *record_settings_read(struct arguments *arguments,
					 struct record_settings *settings);
void record_settings_deinit(struct record_settings *settings);
