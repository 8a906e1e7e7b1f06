/* The options of a command that records a target or reads -i, with filters for both. */
#pragma once

#include "cli/reading.h"
#include "cli/record_options.h"

struct target_or_input {
	bool records;
	struct record_settings recording;
	struct reading_request request;
};

/*
 * For a command whose shared options are sampling_options and then reading_options. Of `reading` it
 * uses `apply` and `settings`. Call target_or_input_deinit() even if it fails.
 */
struct tacho_error *target_or_input_read(struct target_or_input *choice,
					 struct arguments *arguments,
					 const struct reading_command *reading,
					 const struct notices *notices);
void target_or_input_deinit(struct target_or_input *choice);
