/* What the commands that read a recording have in common. */
#pragma once

#include "cli/reading_options.h"
#include "export/sink.h"

struct reading_command {
	/* Takes the command's own options; may be NULL. */
	struct tacho_error *(*apply)(const struct arguments *arguments, void *settings);
	/* Sees the request once all options are read, and may change it; may be NULL. Its error
	 * means wrong usage. */
	struct tacho_error *(*prepare)(struct reading_request *request, void *settings);
	/* One of these two. The second opens what it needs by itself. */
	struct tacho_error *(*print)(struct sample_source *source, void *settings,
				     struct sink *sink);
	struct tacho_error *(*open_and_print)(const struct reading_request *request, void *settings,
					      struct sink *sink);
	void *settings;
};

/* Reads the options, opens the input and prints to standard output. Gives the exit status. */
int reading_run(struct arguments *arguments, const struct reading_command *reading);
/* Its second half, for a request that is complete. */
struct tacho_error *reading_execute(struct reading_request *request,
				    const struct reading_command *reading);
/* For output that has no place for the profile's limits. Call it after reading the samples. */
void reading_show_limits(const struct sample_source *source);
/* The columns that a line of output may take. It also calls columns_set_locale(). */
size_t reading_output_width(void);
