/* What the commands that read a recording have in common. */
#pragma once

#include "cli/arguments.h"
#include "export/sink.h"
#include "profile/samples.h"

/* A command's own option ids start here. */
enum {
	OPTION_INPUT = 1,
	OPTION_NO_INLINE,
	OPTION_LABEL,
	FIRST_OWN_OPTION
};

#define INPUT_OPTION                                                                 \
	{                                                                            \
		OPTION_INPUT, 'i', "input", VALUE_REQUIRED, "FILE",                  \
			"the recording to read, or - for stdin (default: perf.data)" \
	}
#define NO_INLINE_OPTION                                                                 \
	{                                                                                \
		OPTION_NO_INLINE, 0, "no-inline", VALUE_NONE, NULL,                      \
			"show no inlined functions, which is all that tacho does so far" \
	}

#define LABEL_OPTION                                                        \
	{                                                                   \
		OPTION_LABEL, 0, "label", VALUE_REQUIRED, "TEXT",           \
			"only the samples that the program gave this label" \
	}

struct reading {
	/* Takes the command's own options; may be NULL. */
	struct tacho_error *(*apply)(const struct arguments *arguments, void *settings);
	struct tacho_error *(*print)(struct sample_source *source, void *settings,
				     struct sink *sink);
	void *settings;
};

/* Reads the options, opens the recording and prints to standard output. Gives the exit status. */
int reading_run(struct arguments *arguments, const struct reading *reading);
